#include "sources/logs/log_file.hpp"

#include "base/strings.hpp"
#include "sources/logs/gpu_numberer.hpp"
#include "sources/logs/interval_assigner.hpp"
#include "sources/logs/reply_reader.hpp"
#include "sources/logs/scrape_reader.hpp"
#include "sources/logs/server_log.hpp"
#include "sources/logs/smi_table_reader.hpp"
#include "sources/logs/table_reader.hpp"
#include "store/history_reader.hpp"
#include "store/recording.hpp"

namespace gpusol {
namespace {

enum class Kind : std::uint8_t { Unknown, History, Recording, Reply, Scrape, Table, SmiTable, Server };

// A job's own output may come first, but not without end.
constexpr std::size_t max_text_before_data = 1U << 20U;

constexpr std::size_t min_size_to_read_ahead = 8U << 20U;

// `whole` is false while more text could change the answer.
Kind kind_of(std::string_view text, bool whole, const LogOptions& options) {
  if (text.starts_with(database_mark)) return Kind::History;
  if (!whole) text = text.substr(0, text.find_last_of("\r\n") + 1);
  if (starts_recording(text)) return Kind::Recording;
  auto start = trim(text);
  if (take_prefix(start, "[")) start = trim(start);
  if (start.starts_with('{') || start == "]") return Kind::Reply;

  int tables = 0;
  while (!text.empty() && tables < 2) {
    const auto line = trim(take_while(text, [](char c) { return c != '\n' && c != '\r'; }));
    take_while(text, is_space);
    if (line.starts_with("DCGM_FI_") && line.contains('{')) return Kind::Scrape;
    if (starts_server_log(line)) return Kind::Server;
    if (line.starts_with('|') && line.contains("NVIDIA-SMI")) ++tables;
    if (layout_of_header(line, options) || layout_of_given_columns(line, options)) return Kind::Table;
  }
  // A script often prints the table once, and then logs in CSV.
  return tables > 1 || (tables == 1 && whole) ? Kind::SmiTable : Kind::Unknown;
}

std::string explain_unknown(std::string_view text, const LogOptions& options) {
  if (trim(text).empty()) return "it is empty. Check the command that wrote it";
  if (text.starts_with("PK")) return "it is a workbook or a zip archive. Save the table as CSV";
  if (text.substr(0, 4096).contains('\0')) {
    return "it is binary data, not a log. gpusol reads text, plain or compressed with gzip or zstd";
  }
  if (text.contains("<nvidia_smi_log") || text.contains("NVSMI LOG")) {
    return "it is from `nvidia-smi -q`, which gpusol does not read. Log with `nvidia-smi --format=csv -l 1 "
           "--query-gpu=timestamp,index,utilization.gpu,memory.used`";
  }
  if (text.contains("# TYPE "))
    return "it is a Prometheus scrape without the metrics of DCGM or an inference server. Scrape "
           "dcgm-exporter";
  return explain_no_layout(text, options);
}

}  // namespace

Result<std::unique_ptr<LogFile>> LogFile::open(const std::string& path, const LogOptions& options) {
  auto name = path == "-" ? "standard input" : path;
  auto input = Input::open(path);
  if (!input) return failure("cannot read {}: {}", name, input.error());
  auto file = std::make_unique<LogFile>(std::move(name), std::move(*input));
  if (const auto chosen = file->choose_reader(options); !chosen) return file->cannot_read(chosen.error());
  return file;
}

Result<> LogFile::choose_reader(const LogOptions& options) {
  Kind kind = Kind::Unknown;
  // A pipe is read no further than needed, since its next line may be a minute away.
  for (std::size_t size = 1; kind == Kind::Unknown;) {
    const auto text = lines_.peek(size);
    const bool whole = text.size() < size || text.size() >= max_text_before_data;
    kind = kind_of(text, whole, options);
    if (kind == Kind::Unknown && whole) return std::unexpected{explain_unknown(text, options)};
    size = std::min(text.size() * 2, max_text_before_data);
  }

  std::unique_ptr<RowReader> rows;
  switch (kind) {
    case Kind::History:
      if (!is_regular_file(name()) || read_file(name(), database_mark.size()) != database_mark)
        return failure("a history cannot be read through a pipe or compressed. Name the plain file");
      is_history_ = true;
      return HistoryReader::open(name(), {options.from, options.to}, issues_).transform([this](auto reader) {
        frames_ = std::move(reader);
      });
    case Kind::Recording: frames_ = std::make_unique<RecordingReader>(lines_, issues_); return {};
    case Kind::Server: frames_ = std::make_unique<ServerLog>(lines_, options, issues_); return {};
    case Kind::Scrape: rows = std::make_unique<ScrapeReader>(lines_, options, row_issues_); break;
    case Kind::SmiTable: rows = std::make_unique<SmiTableReader>(lines_, options, row_issues_); break;
    case Kind::Table:
      rows = std::make_unique<GpuNumberer>(std::make_unique<TableReader>(lines_, options, row_issues_),
                                           options.gpus_per_round, row_issues_);
      break;
    default:
      auto reply = read_prometheus_reply(lines_, row_issues_);
      if (!reply) return error_of(reply);
      rows = std::move(*reply);
  }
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
  if (is_history_)
    return cannot_read("the history has nothing for that time. Widen --from and --to, or let the agent run");
  Notices notices;
  add_to(notices);
  if (notices.warnings.empty()) return cannot_read("it holds no samples. Check the command that wrote it");
  const Warning& commonest = *std::ranges::max_element(notices.warnings, {}, &Warning::count);
  return cannot_read(
      fmt::format("it holds no usable samples, only {} (first on line {}). Check the command that wrote it",
                  commonest.message, commonest.first_line));
}

}  // namespace gpusol
