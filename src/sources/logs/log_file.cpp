#include "sources/logs/log_file.hpp"

#include <algorithm>

#include "sources/input_kinds.hpp"
#include "sources/logs/interval_assigner.hpp"

namespace gpusol {
namespace {

constexpr std::size_t min_size_to_read_ahead = 8U << 20U;

}  // namespace

Result<std::unique_ptr<LogFile>> LogFile::open(const std::string& path, const LogOptions& options) {
  auto name = path == "-" ? "standard input" : path;
  auto input = Input::open(path);
  if (!input) return failure("cannot read {}: {}", name, input.error());
  auto file = std::make_unique<LogFile>(std::move(name), std::move(*input));
  if (const auto opened = file->open_reader(options); !opened) return file->cannot_read(opened.error());
  return file;
}

Result<> LogFile::open_reader(const LogOptions& options) {
  const auto recognised = recognise_input(lines_, options);
  if (!recognised) return error_of(recognised);
  const InputKind& kind = **recognised;
  when_empty_ = kind.when_empty;
  if (kind.open_frames != nullptr) {
    auto frames = kind.open_frames({&lines_, &options, &issues_});
    if (!frames) return error_of(frames);
    frames_ = std::move(*frames);
    return {};
  }

  auto opened = kind.open_rows({&lines_, &options, &row_issues_});
  if (!opened) return error_of(opened);
  std::unique_ptr<RowReader> rows = std::move(*opened);
  if (options.read_to_end && lines_.state().size >= min_size_to_read_ahead) {
    auto ahead = std::make_unique<ReadAhead>(std::move(rows), lines_);
    ahead_ = ahead.get();
    rows = std::move(ahead);
  }
  frames_ = std::make_unique<IntervalAssigner>(std::move(rows), options.interval, issues_);
  return {};
}

// A failure to read the bytes explains whatever went wrong after it.
std::unexpected<std::string> LogFile::cannot_read(std::string_view cause) const {
  return failure("cannot read {}: {}", issues_.source(), lines_.error().empty() ? cause : lines_.error());
}

void LogFile::add_to(Notices& notices) const {
  ReadIssues whole = row_issues_;
  whole.absorb(issues_);
  whole.add_to(notices);
}

Result<bool> LogFile::next(Frame& frame) {
  const auto found = frames_->next(frame);
  if (found.value_or(false)) return any_frame_ = true;
  ahead_ = nullptr;
  frames_.reset();  // Ends the thread that reads ahead.
  if (!found || !lines_.error().empty()) return cannot_read(found.error_or(""));

  if (state().cut_off) {
    issues_.note("cut-off",
                 fmt::format("The compressed data of {} is cut off. It was read as far as it goes.",
                             issues_.source()));
  }
  if (any_frame_) return false;
  if (!when_empty_.empty()) return cannot_read(when_empty_);
  Notices notices;
  add_to(notices);
  if (notices.warnings.empty()) return cannot_read("it holds no samples. Check the command that wrote it");
  const Warning& commonest = *std::ranges::max_element(notices.warnings, {}, &Warning::count);
  return cannot_read(
      fmt::format("it holds no usable samples, only {} (first on line {}). Check the command that wrote it",
                  commonest.message, commonest.first_line));
}

}  // namespace gpusol
