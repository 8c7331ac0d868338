#include "sources/input_kinds.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <ranges>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"
#include "sources/logs/reply_reader.hpp"
#include "sources/logs/scrape_reader.hpp"
#include "sources/logs/server_log.hpp"
#include "sources/logs/smi_table_reader.hpp"
#include "sources/logs/tables/headerless.hpp"
#include "sources/logs/tables/table_reader.hpp"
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
  thread_local Regex reply =
      Regex::compile(
          R"re(^\s*\[\s*\]\s*$|"metric"\s*:\s*\{|"resultType"|^\s*\{\s*"status"\s*:\s*"(success|error)"\s*,\s*"(data|error))re")
          .value();
  const auto text = trim(start.lines);
  return (text.starts_with('{') || text.starts_with('[')) && reply.search(text.substr(0, 4096));
}

OpenedRows open_prometheus_reply(const ReaderContext& context) {
  return read_prometheus_reply(*context.lines, context.options->label, *context.issues);
}

bool is_dcgm_scrape_line(std::string_view line, LineSpan /*below*/, const LogOptions& /*options*/) {
  const auto sample = is_dcgm_name(line) && line.contains('{') ? parse_exposition_line(line) : std::nullopt;
  return sample && !sample->value.starts_with(',');
}

OpenedRows open_dcgm_scrape(const ReaderContext& context) {
  return std::make_unique<ScrapeReader>(*context.log_lines, *context.options, *context.issues);
}

bool is_server_log_line(std::string_view line, LineSpan /*below*/, const LogOptions& /*options*/) {
  return starts_server_log(line);
}

OpenedFrames open_server_log(const ReaderContext& context) {
  return std::make_unique<ServerLog>(*context.lines, *context.options, *context.issues);
}

bool is_table_line(std::string_view line, LineSpan below, const LogOptions& options) {
  return header_on_line(line, below, options) || header_of_given_columns(line, options);
}

OpenedRows open_table(const ReaderContext& context) {
  return std::make_unique<TableReader>(*context.log_lines, *context.options, *context.issues);
}

bool is_smi_table_line(std::string_view line, LineSpan /*below*/, const LogOptions& /*options*/) {
  const std::string plain = line.contains("NVIDIA-SMI") ? without_styling(line) : "";
  return plain.starts_with('|');
}

OpenedRows open_smi_table(const ReaderContext& context) {
  return std::make_unique<SmiTableReader>(*context.log_lines, *context.options, *context.issues);
}

template <auto Test>
bool line_passes(std::string_view line, LineSpan /*below*/, const LogOptions& /*options*/) {
  return Test(line);
}

template <auto Test>
bool lines_pass(std::string_view line, LineSpan below, const LogOptions& /*options*/) {
  return Test(line, below);
}

// A --map of its column `value` asks for the plain table.
bool is_long_table_line(std::string_view line, LineSpan below, const LogOptions& options) {
  return std::ranges::none_of(
             options.mappings,
             [](const ColumnMapping& mapping) { return equals_ignoring_case(mapping.header, "value"); }) &&
         is_long_table_header(line, below);
}

// Its later screens have only the characters that changed, and even the first has jumps in place of spaces.
bool is_screen_of_watch(const InputStart& start) {
  const auto top = start.bytes.substr(0, 200);
  return top.starts_with('\x1b') && top.contains("Every ");
}

OpenedRows refuse_screen_of_watch(const ReaderContext& /*context*/) {
  return failure(
      "it is what `watch` sent to a terminal, and not the command's output. Log with `nvidia-smi -l 5`, or "
      "with `while sleep 5; do date; COMMAND; done`");
}

bool is_smi_xml_line(std::string_view line) {
  return line.starts_with('<') && line.contains("<nvidia_smi_log");
}
bool is_smi_query_line(std::string_view line) { return line.starts_with("==") && line.contains("NVSMI LOG"); }

bool starts_with_json(const InputStart& start) {
  const auto first = lines_in(start.lines.substr(0, 4096), {}, 2);
  return !first.empty() && starts_json_record(trim(first[0])) && (first[0] != "[" || first.size() > 1);
}

// A job may print its settings as JSON, so this is never taken at the first line that has it.
bool is_json_line(std::string_view line, LineSpan below, const LogOptions& /*options*/) {
  const auto names_figure = [](std::string_view text) {
    const std::string lower = lower_case(text.substr(0, 4096));
    return lower.contains("gpu") || lower.contains("gfx") || lower.contains("vram");
  };
  return starts_json_record(line) &&
         (line.size() > 2 ? names_figure(line)
                          : std::ranges::any_of(below | std::views::take(16), names_figure));
}

template <auto MakeParser>
OpenedRows open_records(const ReaderContext& context) {
  return std::make_unique<RecordReader>(MakeParser(*context.issues), *context.log_lines, *context.options,
                                        *context.issues);
}

OpenedRows open_json(const ReaderContext& context) {
  context.lines->allow_lines_of(
      largest_json_object,
      fmt::format("it has a line of JSON of over {} MiB, the most that one may have. Save it as JSON lines",
                  largest_json_object >> 20U));
  return open_records<json_parser>(context);
}

constexpr int only_as_last_resort = 0;

// A match of the start wins over any line, and an earlier line over a later one. Then the order here decides.
constexpr auto input_kinds = std::to_array<InputKind>({
    {.name = "history",
     .matches_start = is_history,
     .open_frames = open_history,
     .when_empty = "the history has nothing for that time. Widen --from and --to, or let the agent run"},
    {.name = "recording", .matches_start = is_recording, .open_frames = open_recording},
    {.name = "prometheus-reply", .matches_start = is_prometheus_reply, .open_rows = open_prometheus_reply},
    {.name = "watch", .matches_start = is_screen_of_watch, .open_rows = refuse_screen_of_watch},
    {.name = "dcgm-scrape", .matches_line = is_dcgm_scrape_line, .open_rows = open_dcgm_scrape},
    {.name = "server-log", .matches_line = is_server_log_line, .open_frames = open_server_log},
    {.name = "tool-lines",
     .matches_line = line_passes<is_tool_line>,
     .open_rows = open_records<tool_line_parser>},
    {.name = "afterburner",
     .matches_line = line_passes<is_afterburner_title>,
     .open_rows = open_records<afterburner_parser>},
    {.name = "influx", .matches_line = line_passes<is_influx_line>, .open_rows = open_records<influx_parser>},
    {.name = "typeperf",
     .matches_line = line_passes<is_typeperf_header>,
     .open_rows = open_records<typeperf_parser>},
    {.name = "list-table",
     .matches_line = lines_pass<is_list_table_header>,
     .open_rows = open_records<list_table_parser>},
    {.name = "long-table", .matches_line = is_long_table_line, .open_rows = open_records<long_table_parser>},
    {.name = "table", .matches_line = is_table_line, .open_rows = open_table},
    {.name = "smi-xml",
     .matches_line = line_passes<is_smi_xml_line>,
     .open_rows = open_records<smi_xml_parser>},
    // A script often prints one of these two once, and then logs in CSV.
    {.name = "smi-query",
     .matches_line = line_passes<is_smi_query_line>,
     .min_matching_lines = 2,
     .open_rows = open_records<smi_query_parser>},
    {.name = "smi-table",
     .matches_line = is_smi_table_line,
     .min_matching_lines = 2,
     .open_rows = open_smi_table},
    {.name = "json",
     .matches_start = starts_with_json,
     .matches_line = is_json_line,
     .min_matching_lines = 8,
     .open_rows = open_json},
    {.name = "smi-rows",
     .matches_line = line_passes<is_row_of_smi_table>,
     .min_matching_lines = only_as_last_resort,
     .open_rows = open_records<tool_line_parser>},
    {.name = "labelled-text",
     .matches_line = lines_pass<has_gpu_label>,
     .min_matching_lines = only_as_last_resort,
     .open_rows = open_records<labelled_text_parser>},
});

// A job's own output may come first, but not without end.
constexpr std::size_t max_text_before_data = 1U << 20U;

/// The start of an input, without whichever prefixes are asked for.
class StartOfInput {
 public:
  explicit StartOfInput(std::string_view text) : whole_{lines_in(text)} {}

  [[nodiscard]] LineSpan lines() const { return whole_; }

  /// The line at that place and the next few, without the prefixes.
  LineSpan from(std::size_t place, LinePrefixes kinds, std::size_t count = 25) {
    auto& [first, lines] = stripped_[kinds];
    if (place < first || place > first + lines.size()) {
      first = place;
      lines.clear();
    }
    for (PrefixFacts unused; first + lines.size() < std::min(place + count, whole_.size());) {
      const auto line = kinds.strip(whole_[first + lines.size()], unused);
      lines.push_back(line.starts_with('\t') ? line : trim(line));
    }
    return LineSpan{lines}.subspan(place - first);
  }

 private:
  std::vector<std::string_view> whole_;
  std::map<LinePrefixes, std::pair<std::size_t, std::vector<std::string_view>>>
      stripped_;  ///< From that place on.
};

// The prefixes that the line has, if the kind matches it without them, or none if it matches it as it is.
std::optional<LinePrefixes> match_line(const InputKind& kind, LineSpan stripped, LinePrefixes found_prefixes,
                                       LineSpan whole, const LogOptions& options) {
  const auto matches = [&](LineSpan lines) {
    return !lines.empty() && kind.matches_line(trim(lines[0]), lines.subspan(1), options);
  };
  // The reader of an inference server's log takes no prefixes.
  if (kind.open_rows != nullptr && matches(stripped)) return found_prefixes;
  if (!matches(whole)) return std::nullopt;
  // One header can stand above the rows of many machines.
  return kind.name == "table" && whole.size() > 1 ? LinePrefixes::of(whole[1]).naming_nodes()
                                                  : LinePrefixes{};
}

std::optional<RecognisedInput> find_table_without_header(StartOfInput& start, bool needs_to_be_sure) {
  if (start.lines().empty()) return std::nullopt;
  const auto middle = start.lines()[start.lines().size() / 2];
  // The line in the middle may be a title, whose time only looks like a prefix.
  for (const LinePrefixes& found_prefixes : {LinePrefixes::of(middle), LinePrefixes{}}) {
    const auto guessed = guess_columns(start.from(0, found_prefixes, 2000));
    if (guessed && (guessed->is_sure || !needs_to_be_sure)) {
      return RecognisedInput{std::ranges::find(input_kinds, "table", &InputKind::name), found_prefixes,
                             guessed->names};
    }
    if (guessed || found_prefixes.empty()) break;
  }
  return std::nullopt;
}

// A few lines with labels above many bare rows do not speak for those.
std::optional<RecognisedInput> unless_banner(const std::optional<RecognisedInput>& found, StartOfInput& start,
                                             const LogOptions& options) {
  if (!found || found->kind->name != "labelled-text" || !options.columns.empty() ||
      !find_table_without_header(start, false))
    return found;
  const LineSpan lines = start.from(0, found->prefixes, 2000);
  const auto has_labels = [&, kind = found->kind](std::string_view line) {
    return kind->matches_line(trim(line), {}, options);
  };
  return std::ranges::count_if(lines, has_labels) * 8 < std::ssize(lines) ? std::nullopt : found;
}

const InputKind* kind_by_start(std::string_view bytes, std::string_view text) {
  for (const InputKind& kind : input_kinds) {
    if (kind.matches_start != nullptr && kind.matches_start({bytes, text})) return &kind;
  }
  return nullptr;
}

// `is_whole` is false while more text could change the answer.
std::optional<RecognisedInput> find_input_kind(std::string_view bytes, bool is_whole,
                                               const LogOptions& options) {
  const std::string_view text = is_whole ? bytes : bytes.substr(0, bytes.find_last_of("\r\n") + 1);
  if (const InputKind* kind = kind_by_start(bytes, text)) return RecognisedInput{kind};
  StartOfInput start{text};
  std::array<int, input_kinds.size()> matches{};
  std::array<std::optional<RecognisedInput>, input_kinds.size()> first_matches;
  for (std::size_t place = 0; place < start.lines().size(); ++place) {
    const LinePrefixes found_prefixes = LinePrefixes::of(start.lines()[place]);
    const auto stripped = found_prefixes.empty() ? LineSpan{} : start.from(place, found_prefixes);
    for (const auto [kind, count, first] : std::views::zip(input_kinds, matches, first_matches)) {
      if (kind.matches_line == nullptr ||
          (kind.min_matching_lines == only_as_last_resort && (!is_whole || first)))
        continue;
      const auto found = match_line(kind, stripped, found_prefixes, start.lines().subspan(place), options);
      if (!found) continue;
      if (!first) first = RecognisedInput{&kind, *found};
      if (++count == kind.min_matching_lines) return first;
    }
  }
  constexpr std::size_t rows_to_show_columns = 500;
  // Rows without a header win over one table of nvidia-smi's above them.
  if (options.columns.empty() && (is_whole || start.lines().size() >= rows_to_show_columns)) {
    if (auto table = find_table_without_header(start, true)) return table;
  }
  const auto* best = std::ranges::find_if(first_matches, [](const auto& first) { return first.has_value(); });
  return is_whole && best != first_matches.end() ? unless_banner(*best, start, options) : std::nullopt;
}

std::string explain_unknown_input(std::string_view text, const LogOptions& options) {
  if (trim(text).empty()) return std::string{empty_input};
  if (text.starts_with("PK")) return "it is a workbook or a zip archive. Save the table as CSV";
  const auto is_control = [](char c) { return c >= 0 && c < '\a'; };
  if (std::ranges::any_of(text.substr(0, 4096), is_control))
    return "it is binary data, not a log. gpusol reads text, plain or compressed with gzip, zstd or xz";
  if (text.contains("# TYPE "))
    return "it is a Prometheus scrape without the metrics of DCGM or an inference server. Scrape "
           "dcgm-exporter";
  StartOfInput start{text};
  if (auto cause = explain_uneven_rows(start.lines()); !cause.empty() && options.columns.empty())
    return cause;
  if (const auto table = options.columns.empty() ? find_table_without_header(start, false) : std::nullopt) {
    return fmt::format(
        "it has no header, and the units do not show what its columns are. Name them in order, with "
        "nvidia-smi's field names. They may be: --columns {:.400}",
        fmt::to_string(fmt::join(table->columns, ",")));
  }
  if (auto cause = explain_no_header(start.lines(), options); !cause.empty()) return cause;
  return "it holds no GPU telemetry. gpusol reads the output of nvidia-smi, DCGM, Prometheus, AMD's tools "
         "and other "
         "monitors, its own recordings, and any table with --map";
}

}  // namespace

Result<RecognisedInput> recognise_input(LineReader& lines, const LogOptions& options) {
  // A pipe is read no further than needed, since its next line may be a minute away.
  for (std::size_t size = 1;;) {
    const auto text = lines.peek(size);
    const bool is_whole = text.size() < size || text.size() >= max_text_before_data;
    if (auto found = find_input_kind(text, is_whole, options)) return *std::move(found);
    if (is_whole) return std::unexpected{explain_unknown_input(text, options)};
    size = std::min(text.size() * 2, max_text_before_data);
  }
}

}  // namespace gpusol
