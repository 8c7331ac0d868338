#include "sources/input_kinds.hpp"

#include <array>

#include "base/strings.hpp"
#include "sources/logs/gpu_numberer.hpp"
#include "sources/logs/reply_reader.hpp"
#include "sources/logs/scrape_reader.hpp"
#include "sources/logs/server_log.hpp"
#include "sources/logs/smi_table_reader.hpp"
#include "sources/logs/table_reader.hpp"
#include "store/history_reader.hpp"
#include "store/recording.hpp"

namespace gpusol {
namespace {

using OpenedFrames = Result<std::unique_ptr<FrameSource>>;
using OpenedRows = Result<std::unique_ptr<RowReader>>;

bool is_history(const InputStart& start) { return start.bytes.starts_with(database_mark); }

OpenedFrames open_history(const ReaderContext& context) {
  const std::string& path = context.issues->source();
  if (!is_regular_file(path) || read_file(path, database_mark.size()) != database_mark)
    return failure("a history cannot be read through a pipe or compressed. Name the plain file");
  return HistoryReader::open(path, {context.options->from, context.options->to}, *context.issues);
}

bool is_recording(const InputStart& start) { return starts_recording(start.lines); }

OpenedFrames open_recording(const ReaderContext& context) {
  return std::make_unique<RecordingReader>(*context.lines, *context.issues);
}

bool is_prometheus_reply(const InputStart& start) {
  auto text = trim(start.lines);
  if (take_prefix(text, "[")) text = trim(text);
  return text.starts_with('{') || text == "]";
}

OpenedRows open_prometheus_reply(const ReaderContext& context) {
  return read_prometheus_reply(*context.lines, *context.issues);
}

bool is_dcgm_scrape_line(std::string_view line, const LogOptions& /*options*/) {
  return line.starts_with("DCGM_FI_") && line.contains('{');
}

OpenedRows open_dcgm_scrape(const ReaderContext& context) {
  return std::make_unique<ScrapeReader>(*context.lines, *context.options, *context.issues);
}

bool is_server_log_line(std::string_view line, const LogOptions& /*options*/) {
  return starts_server_log(line);
}

OpenedFrames open_server_log(const ReaderContext& context) {
  return std::make_unique<ServerLog>(*context.lines, *context.options, *context.issues);
}

bool is_table_line(std::string_view line, const LogOptions& options) {
  return layout_of_header(line, options) || layout_of_given_columns(line, options);
}

OpenedRows open_table(const ReaderContext& context) {
  return std::make_unique<GpuNumberer>(
      std::make_unique<TableReader>(*context.lines, *context.options, *context.issues),
      context.options->gpus_per_round, *context.issues);
}

bool is_smi_table_line(std::string_view line, const LogOptions& /*options*/) {
  return line.starts_with('|') && line.contains("NVIDIA-SMI");
}

OpenedRows open_smi_table(const ReaderContext& context) {
  return std::make_unique<SmiTableReader>(*context.lines, *context.options, *context.issues);
}

// A match of the start wins over any line, and an earlier line over a later one. Then the order here decides.
constexpr auto input_kinds = std::to_array<InputKind>({
    {.name = "history",
     .matches_start = is_history,
     .open_frames = open_history,
     .when_empty = "the history has nothing for that time. Widen --from and --to, or let the agent run"},
    {.name = "recording", .matches_start = is_recording, .open_frames = open_recording},
    {.name = "prometheus-reply", .matches_start = is_prometheus_reply, .open_rows = open_prometheus_reply},
    {.name = "dcgm-scrape", .matches_line = is_dcgm_scrape_line, .open_rows = open_dcgm_scrape},
    {.name = "server-log", .matches_line = is_server_log_line, .open_frames = open_server_log},
    {.name = "table", .matches_line = is_table_line, .open_rows = open_table},
    // A script often prints nvidia-smi's table once, and then logs in CSV.
    {.name = "smi-table",
     .matches_line = is_smi_table_line,
     .min_matching_lines = 2,
     .open_rows = open_smi_table},
});

// A job's own output may come first, but not without end.
constexpr std::size_t max_text_before_data = 1U << 20U;

// Null if no kind matches. `is_whole` is false while more text could change the answer.
const InputKind* find_input_kind(std::string_view bytes, bool is_whole, const LogOptions& options) {
  std::string_view text = is_whole ? bytes : bytes.substr(0, bytes.find_last_of("\r\n") + 1);
  for (const InputKind& kind : input_kinds) {
    if (kind.matches_start != nullptr && kind.matches_start({bytes, text})) return &kind;
  }
  std::array<int, input_kinds.size()> matches{};
  const InputKind* first_match = nullptr;
  while (!text.empty()) {
    const auto line = trim(take_while(text, [](char c) { return c != '\n' && c != '\r'; }));
    take_while(text, is_space);
    for (const InputKind& kind : input_kinds) {
      if (kind.matches_line == nullptr || !kind.matches_line(line, options)) continue;
      if (++matches.at(&kind - input_kinds.data()) == kind.min_matching_lines) return &kind;
      if (first_match == nullptr) first_match = &kind;
    }
  }
  return is_whole ? first_match : nullptr;
}

std::string explain_unknown_input(std::string_view text, const LogOptions& options) {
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

Result<const InputKind*> recognise_input(LineReader& lines, const LogOptions& options) {
  // A pipe is read no further than needed, since its next line may be a minute away.
  for (std::size_t size = 1;;) {
    const auto text = lines.peek(size);
    const bool is_whole = text.size() < size || text.size() >= max_text_before_data;
    if (const InputKind* kind = find_input_kind(text, is_whole, options)) return kind;
    if (is_whole) return std::unexpected{explain_unknown_input(text, options)};
    size = std::min(text.size() * 2, max_text_before_data);
  }
}

}  // namespace gpusol
