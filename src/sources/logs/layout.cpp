#include "sources/logs/layout.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "sources/logs/column_names.hpp"

namespace gpusol {
namespace {

constexpr std::array separators{',', ';', '\t', '|', ' '};
constexpr std::size_t longest_header = 64U << 10U;

Dialect dialect_of(const std::vector<ColumnName>& names, const LogOptions& options) {
  const auto has = [&](std::string_view key) { return std::ranges::contains(names, key, &ColumnName::key); };
  if (has("entity")) return Dialect::DcgmiDmon;
  // `nvidia-smi pmon` has the same short names, but a row for each process.
  const bool has_dmon_column =
      (has("sm") && has("mem")) || has("pwr") || has("pclk") || has("fb") || has("rxpci");
  if ((has("gpu") || has("pclk")) && has_dmon_column && !has("pid")) return Dialect::SmiDmon;
  return has("busypct") || !options.mappings.empty() ? Dialect::Gpusol : Dialect::General;
}

// An exact match comes first, since "GPU %" and "GPU" have the same key.
std::optional<std::size_t> position_of(const ColumnMapping& mapping,
                                       const std::vector<std::string>& headers) {
  auto found = std::ranges::find_if(
      headers, [&](const auto& text) { return equals_ignoring_case(text, mapping.header); });
  if (const auto key = column_name(mapping.header).key; found == headers.end() && !key.empty()) {
    found = std::ranges::find(headers, key, [](const auto& text) { return column_name(text).key; });
  }
  if (found == headers.end()) return std::nullopt;
  return found - headers.begin();
}

Column column_named(const ColumnName& name, Dialect dialect) {
  const Column column = known_column(name.key, dialect).value_or(Column{});
  return column.role == Role::AnyId && !name.unit.empty() ? Column{} : column;  // As in "gpu [%]".
}

// Returns the number of mappings that found their column.
std::size_t apply_mappings(Layout& layout, const LogOptions& options) {
  std::vector<std::pair<std::size_t, Column>> mapped;
  for (const auto& mapping : options.mappings) {
    const auto position = position_of(mapping, layout.headers);
    if (!position) continue;
    mapped.emplace_back(*position, mapping.column);
    for (Column& column : layout.columns) {
      if (column.role == mapping.column.role && column.field == mapping.column.field) column = {};
    }
  }
  for (const auto& [position, column] : mapped) layout.columns[position] = column;
  return mapped.size();
}

void settle_roles(Layout& layout, const std::vector<ColumnName>& names) {
  const bool long_form = layout.has(Role::MetricName);
  const bool has_time = layout.has(Role::Timestamp);
  bool time_seen = false;
  for (auto [column, name] : std::views::zip(layout.columns, names)) {
    if (long_form && name.key == "value") column = {.role = Role::MetricValue, .from_vendor = true};
    if (column.role == Role::Date && !has_time) column = {.role = Role::Timestamp, .scale = 0};
    if (column.role == Role::Timestamp && std::exchange(time_seen, true)) column = {};
    if (!column.unit_stated) column.scale = scale_for_unit(column, name.unit).value_or(column.scale);
  }
}

struct Candidate {
  Layout layout;
  bool all_mapped;
};

Candidate layout_of(char separator, std::vector<std::string> headers, const LogOptions& options) {
  Layout layout{.separator = separator, .headers = std::move(headers)};
  const auto names = layout.headers | std::views::transform(column_name) | std::ranges::to<std::vector>();
  const Dialect dialect = dialect_of(names, options);
  for (const auto& name : names) layout.columns.push_back(column_named(name, dialect));
  const bool all_mapped = apply_mappings(layout, options) == options.mappings.size();
  settle_roles(layout, names);
  return {.layout = std::move(layout), .all_mapped = all_mapped};
}

std::vector<std::string> headers_in(std::string_view line, char separator) {
  // The dmon tools start a header with '#', and a wrapper may have put the time before that.
  if (const auto hash = line.find('#'); separator == ' ' && hash != std::string_view::npos)
    line.remove_prefix(hash + 1);
  CellSplitter splitter;
  auto headers = splitter.split(line, separator) | std::ranges::to<std::vector<std::string>>();
  while (!headers.empty() && headers.back().empty()) headers.pop_back();
  return headers;
}

// A sentence or a command line can mention a field too.
bool is_prose(std::string_view line, const Layout& layout) {
  if (layout.headers.size() == 1)
    return trim(line.substr(0, line.find('['))).contains(' ') && layout.columns[0].from_vendor;
  if (layout.separator == ' ') return !layout.names_gpu() && !layout.has(Role::Timestamp);
  return line.contains("--query-gpu") || line.contains("--format=");
}

// The line with the most cells among the first few is the likeliest header or row.
std::vector<std::string> widest_line(std::string_view text) {
  std::vector<std::string> widest;
  for (int count = 0; count < 20 && !text.empty(); ++count) {
    const auto line = take_until(text, '\n');
    for (const char separator : {',', ';', '\t'}) {
      if (auto cells = headers_in(line, separator); cells.size() > widest.size()) widest = std::move(cells);
    }
  }
  return widest;
}

}  // namespace

bool Layout::has(Role role) const { return std::ranges::contains(columns, role, &Column::role); }

bool Layout::names_gpu() const {
  return has(Role::AnyId) || has(Role::Uuid) || has(Role::PciAddress) || has(Role::Entity);
}

std::optional<Layout> layout_of_header(std::string_view line, const LogOptions& options) {
  if (line.size() > longest_header || line.contains(R"(":)")) return std::nullopt;  // JSON names fields too.
  const std::string plain = without_styling(line);
  line = plain;
  std::optional<Layout> best;
  std::ptrdiff_t max_known = 0;
  for (const char separator : separators) {
    if (separator != ',' && !line.contains(separator)) continue;
    auto [layout, all_mapped] = layout_of(separator, headers_in(line, separator), options);
    const auto known =
        std::ranges::count_if(layout.columns, [](const Column& c) { return c.role != Role::Ignored; });
    if (known <= max_known || !all_mapped || std::ranges::none_of(layout.columns, &Column::holds_readings) ||
        is_prose(line, layout)) {
      continue;
    }
    max_known = known;
    best = std::move(layout);
  }
  return best;
}

std::optional<Layout> layout_of_given_columns(std::string_view line, const LogOptions& options) {
  if (options.columns.empty()) return std::nullopt;
  CellSplitter splitter;
  for (const char separator : separators) {
    auto& cells = splitter.split(line, separator);
    while (cells.size() > options.columns.size() && cells.back().empty()) cells.pop_back();
    const bool has_number =
        std::ranges::any_of(cells, [](auto cell) { return take_number(cell).has_value(); });
    const bool is_words_of_csv = separator == ' ' && line.find_first_of(",;") != std::string_view::npos;
    if (cells.size() == options.columns.size() && has_number && !is_words_of_csv) {
      return layout_of(separator, options.columns, options).layout;
    }
  }
  return std::nullopt;
}

Result<> check_given_columns(const LogOptions& options) {
  if (options.columns.empty()) return {};
  if (std::ranges::any_of(layout_of(',', options.columns, options).layout.columns, &Column::holds_readings))
    return {};
  return failure(
      "--columns names no figure that gpusol reads. Give nvidia-smi's field names, as in "
      "--columns timestamp,index,utilization.gpu,memory.used");
}

std::string explain_no_layout(std::string_view text, const LogOptions& options) {
  auto cells = widest_line(text);
  if (!options.columns.empty()) {
    return fmt::format("--columns names {} columns, but its rows have {}. Name every column, in order",
                       options.columns.size(), cells.size());
  }
  const auto starts_with_number = [](std::string_view cell) { return take_number(cell).has_value(); };
  if (cells.size() > 1 && std::ranges::count_if(cells, starts_with_number) * 2 > std::ssize(cells)) {
    return fmt::format(
        "its {} columns have no header. Name them with nvidia-smi's field names, in order, as in "
        "--columns timestamp,utilization.gpu,memory.used",
        cells.size());
  }
  const auto absent =
      std::ranges::find_if(options.mappings, [&](const auto& m) { return !position_of(m, cells); });
  cells.resize(std::min<std::size_t>(cells.size(), 40));
  for (auto& cell : cells) cell.resize(std::min<std::size_t>(cell.size(), 40));
  if (absent != options.mappings.end()) {
    return fmt::format("it has no column '{}' for --map. Its columns are: {}", absent->header,
                       fmt::join(cells, ", "));
  }
  if (cells.size() > 1) {
    return fmt::format(
        "none of its columns is a GPU figure that gpusol knows ({}). If one is, say so with "
        "--map COLUMN=FIELD[:UNIT], as in --map util=busy_pct --map used=memory.used_bytes:MiB",
        fmt::join(cells, ", "));
  }
  return "it holds no GPU telemetry. gpusol reads the output of nvidia-smi, dcgmi dmon, dcgm-exporter and "
         "Prometheus, its own recordings, and any table with --map";
}

}  // namespace gpusol
