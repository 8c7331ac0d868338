#include "sources/logs/log_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "sources/input_kinds.hpp"
#include "sources/logs/date_order.hpp"
#include "sources/logs/gpu_numberer.hpp"
#include "sources/logs/process_summer.hpp"
#include "sources/logs/read_ahead.hpp"

namespace gpusol {
namespace {

constexpr std::size_t min_size_to_read_ahead = 8U << 20U;

}  // namespace

Result<std::unique_ptr<LogFile>> LogFile::open(const std::string& path, const LogOptions& options,
                                               bool is_one_of_many) {
  auto name = path == "-" ? "standard input" : path;
  auto input = Input::open(path, !is_one_of_many);
  if (!input) return failure("cannot read {}: {}", name, input.error());
  auto file = std::make_unique<LogFile>(std::move(name), std::move(*input), options);
  if (const auto opened = file->open_reader(path, is_one_of_many); !opened)
    return file->cannot_read(opened.error());
  return file;
}

Result<> LogFile::open_reader(const std::string& path, bool is_one_of_many) {
  lines_.skip_nul_runs();
  options_.file_names_gpu = lower_case(base_name(path)).contains("gpu");
  const auto recognised = recognise_input(lines_, options_);
  if (!recognised) return error_of(recognised);
  const InputKind& kind = *recognised->kind;
  when_empty_ = kind.when_empty;
  LogLines& log_lines = log_lines_.emplace(lines_, recognised->prefixes);
  if (kind.open_frames != nullptr) {
    auto frames = kind.open_frames({&lines_, &log_lines, &options_, &issues_});
    if (!frames) return error_of(frames);
    frames_ = std::move(*frames);
    return {};
  }

  if (options_.date_order == DateOrder::Unknown) options_.date_order = find_date_order(lines_, path);
  if (!recognised->columns.empty()) {
    options_.columns = recognised->columns;
    issues_.note(
        "guessed-columns",
        fmt::format("{} has no header. By their units and values, its columns were read as --columns {}{}",
                    name(), fmt::join(options_.columns, ","),
                    std::ranges::contains(options_.columns, "-")
                        ? " (each - stands for a column that was left out. To read one, give that list with "
                          "its name in place of the -)"
                        : ""));
  }
  auto opened = kind.open_rows({&lines_, &log_lines, &options_, &issues_});
  if (!opened) return error_of(opened);
  auto rows = std::make_unique<GpuNumberer>(std::make_unique<ProcessSummer>(std::move(*opened), issues_),
                                            options_.gpus_per_round, issues_);
  std::unique_ptr<RawFrameSource> rounds = std::make_unique<FrameAssembler>(std::move(rows));
  if (options_.read_to_end && !is_one_of_many && lines_.state().size >= min_size_to_read_ahead) {
    assigner_issues_.emplace(name());
    auto ahead = std::make_unique<ReadAhead>(std::move(rounds), lines_);
    state_ = &ahead->state();
    rounds = std::move(ahead);
  }
  auto assigner = std::make_unique<IntervalAssigner>(std::move(rounds), options_,
                                                     assigner_issues_ ? *assigner_issues_ : issues_);
  assigner_ = assigner.get();
  frames_ = std::move(assigner);
  return {};
}

// Each row is used or counted. Where many were only counted, the rest may not speak for the whole.
Result<> LogFile::check_lost_rows() {
  std::uint64_t lost = 0;
  for (const auto kind :
       {LeftOut::MalformedRow, LeftOut::BadTime, LeftOut::RepeatedTime, LeftOut::IncompleteRound})
    lost += issues_.count_of(kind);
  if (lost < 3 || lost * 20 < lost + samples_) return {};
  if (lost >= 20 && lost > 2 * samples_) {
    const Warning commonest = commonest_warning();
    return failure(
        "only {} of its {} rows can be used. Most of the rest are {} (first on line {}). Cut the file there, "
        "or "
        "correct those rows",
        samples_, lost + samples_, commonest.message, commonest.first_line);
  }
  issues_.note(
      std::string{rows_lost_note},
      fmt::format(
          "{} of the {} rows of {} could not be used, so its figures may not hold for the whole time.", lost,
          lost + samples_, name()));
  return {};
}

Warning LogFile::commonest_warning() const {
  Notices notices;
  add_to(notices);
  std::erase_if(notices.warnings, [&](const Warning& warning) {
    return notices.warnings.size() > 1 &&
           (warning.id == "repeated-header" ||
            (any_frame_ && (warning.id == "not-available" || warning.id == "other-line")));
  });
  const auto commonest = std::ranges::max_element(notices.warnings, {}, &Warning::count);
  return commonest == notices.warnings.end() ? Warning{} : *commonest;
}

// A failure to read the bytes explains whatever went wrong after it.
std::unexpected<std::string> LogFile::cannot_read(std::string_view cause) const {
  return failure("cannot read {}: {}", issues_.source(), lines_.error().empty() ? cause : lines_.error());
}

Result<bool> LogFile::next(Frame& frame) {
  const auto found = frames_->next(frame);
  if (found.value_or(false)) {
    samples_ += frame.gpus.size();
    return any_frame_ = true;
  }
  const bool had_rows = has_rows();
  state_ = &lines_.state();
  assigner_ = nullptr;
  frames_.reset();  // Ends the thread that reads ahead.
  if (assigner_issues_) issues_.add(*assigner_issues_);
  if (!found || !lines_.error().empty()) return cannot_read(found.error_or(""));

  if (state().cut_off) {
    issues_.note("cut-off",
                 fmt::format("The compressed data of {} is cut off. It was read as far as it goes.",
                             issues_.source()));
  }
  if (any_frame_) {
    const auto checked = had_rows ? check_lost_rows() : Result<>{};
    return checked ? Result<bool>{false} : cannot_read(checked.error());
  }
  if (!when_empty_.empty()) return cannot_read(when_empty_);
  const Warning commonest = commonest_warning();
  if (commonest.count == 0 || commonest.id == "repeated-header") return cannot_read(no_samples);
  return cannot_read(
      fmt::format("it holds no usable samples, only {} (first on line {}). Check the command that wrote it",
                  commonest.message, commonest.first_line));
}

}  // namespace gpusol
