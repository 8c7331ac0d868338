#include "sources/logs/tables/table_header.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include <map>
#include "base/strings.hpp"
#include "sources/logs/columns/column_names.hpp"
#include "sources/logs/timestamps.hpp"

namespace gpusol {
namespace {

constexpr std::array separators{',', ';', '\t', '|', ' '};
constexpr std::size_t longest_header = 1U << 20U;
constexpr std::size_t rows_to_confirm = 24;

std::vector<std::string> names_on_line(std::string_view line, char separator) {
  // The dmon tools start a header with '#', and a wrapper may have put the time before that.
  if (const auto hash = line.find('#'); separator == ' ' && hash != std::string_view::npos)
    line.remove_prefix(hash + 1);
  CellSplitter splitter;
  auto names = splitter.split(line, separator) | std::ranges::to<std::vector<std::string>>();
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

// In a table that is laid out with spaces, a name can have one in it, as in "Mem Used".
std::vector<std::string> names_between_wide_gaps(std::string_view line) {
  std::vector<std::string> names;
  for (const auto part : line | std::views::split(std::string_view{"  "})) {
    if (const auto name = trim(std::string_view{part}); !name.empty()) names.emplace_back(name);
  }
  return names;
}

bool starts_like_time(std::string_view cell) {
  return cell.size() >= 8 && (is_digits(cell.substr(0, 8)) || !time_on_line(cell).empty());
}

// A script that puts the time before each of nvidia-smi's lines may or may not do so for the header. A logger
// that was killed leaves the start of a row before its successor's header.
void fit_to_row(TableHeader& header, std::string_view line) {
  auto& names = header.names;
  if (header.separator == ' ' || names.empty()) return;
  const auto row = names_on_line(line, header.separator);
  if (row.empty()) return;
  if (starts_like_time(names.front()) && names.size() == row.size()) {
    names.front() = "time";
  } else if (names.size() + 1 == row.size() && starts_like_time(row.front()) &&
             !words_of(names.front()).has(tag::time)) {
    names.insert(names.begin(), "time");
  } else if (names.size() + 1 == row.size() && starts_like_time(row[0]) && row[1].contains(' ') &&
             starts_like_time(row[1]) && (names.size() < 2 || !words_of(names[1]).has(tag::time))) {
    names.insert(names.begin() + 1, "timestamp");  // The script's time stands before nvidia-smi's own.
  } else if (!names.front().empty() && is_digit(names.front().front()) && names.size() >= row.size()) {
    names.erase(names.begin(), names.end() - std::ssize(row));
    std::string_view first = names.front();
    while (!first.empty() && !(is_letter(first.front()) && is_known_column(first))) first.remove_prefix(1);
    if (!first.empty()) names.front() = std::string{first};
  }
}

// A sentence or a command line can mention a field too.
bool is_prose(std::string_view line, char separator, const Layout& layout) {
  if (layout.headers.size() == 1)
    return trim(line.substr(0, line.find('['))).contains(' ') && layout.columns[0].from_vendor;
  if (separator == ' ' && line.contains(',')) return true;
  if (separator == ' ')
    return !layout.names_gpu() && !layout.has(Role::Timestamp) && !layout.columns[0].guessed;
  return line.contains("--query-") || line.contains("--format=");
}

// Whether it is a row, or text with labels. dcgmi can have its fields' numbers as a header.
bool has_values(const TableHeader& header) {
  const auto is_value = [](std::string_view name) {
    const auto label_end = name.find_last_of(":=");
    if (label_end != std::string_view::npos && !name.contains('{') && !name.contains("gpu:"))
      name = trim(name.substr(label_end + 1));
    return !name.empty() && is_digit(name.front());
  };
  if (std::ranges::any_of(header.names,
                          [](const auto& name) { return equals_ignoring_case(name, "entity"); }))
    return false;
  const auto values = std::ranges::count_if(header.names, is_value);
  return header.separator == ' ' || header.names.size() < 8 ? values > 0
                                                            : values * 4 > std::ssize(header.names);
}

// Names that were only guessed need a row that follows at once.
bool is_confirmed(const TableHeader& header, LineSpan below) {
  RowSplitter splitter{header};
  return std::ranges::any_of(below | std::views::take(3), [&](std::string_view line) {
    const auto* cells = std::ranges::any_of(line, is_digit) ? splitter.split(line) : nullptr;
    // Any text has lines with as many words as a title, but a row has no labels.
    return cells != nullptr && (header.separator != ' ' ||
                                std::ranges::none_of(*cells, [](auto cell) { return cell.ends_with(':'); }));
  });
}

// The number of columns that are understood. 0 if it is no header.
std::ptrdiff_t merit_of(const TableHeader& header, std::string_view line, LineSpan below,
                        const LogOptions& options) {
  if (options.mappings.empty() && has_values(header)) return 0;
  const bool confirmed = !has_values(header) && is_confirmed(header, below);
  const Layout layout = table_layout(
      header, confirmed ? below.first(std::min(below.size(), rows_to_confirm)) : LineSpan{}, options);
  if (layout.mappings_found < options.mappings.size() || layout.columns.empty() ||
      is_prose(line, header.separator, layout))
    return 0;
  // More rows may settle what the first few leave unclear.
  if (!layout.has_readings() && (layout.unclear_maps.empty() || header.separator == ' ')) return 0;
  return 1 + std::ranges::count_if(layout.columns, [](const Column& c) { return c.role != Role::Ignored; });
}

// The line with the most cells among the first few is the likeliest header or row.
TableHeader widest_line(LineSpan lines) {
  TableHeader widest;
  for (const auto line : lines | std::views::take(20)) {
    for (const char separator : {',', ';', '\t'}) {
      if (auto names = names_on_line(line, separator); names.size() > widest.names.size())
        widest = {separator, std::move(names)};
    }
  }
  return widest;
}

}  // namespace

bool may_be_header(std::string_view line, const LogOptions& options) {
  if (line.size() > longest_header || line.contains(R"(":)")) return false;  // JSON names fields too.
  // The titles in nvidia-smi's and rocm-smi's own drawings, which have their own readers.
  for (const char* title : {"Memory-Usage", "BAR1-Usage", "Process name", "Disp.A", "PwrCap"}) {
    if (line.contains(title)) return false;
  }
  if (!options.mappings.empty()) return true;
  constexpr auto stems =
      std::to_array<std::string_view>({"gpu",    "mem", "util", "power", "pwr",   "temp",   "dcgm", "entity",
                                       "clock",  "clk", "vram", "busy",  "activ", "usage",  "load", "metric",
                                       "_name_", "fan", "pcie", "ecc",   "remap", "energy", "gfx"});
  const std::string text = lower_case(line);
  return std::ranges::any_of(stems, [&](auto stem) { return text.contains(stem); });
}

std::optional<TableHeader> header_on_line(std::string_view line, LineSpan below, const LogOptions& options) {
  if (!may_be_header(line, options)) return std::nullopt;
  const std::string plain = without_styling(line);
  std::optional<TableHeader> best;
  std::ptrdiff_t best_merit = 0;
  const auto consider = [&](TableHeader header) {
    if (!below.empty()) fit_to_row(header, below.front());
    if (const auto merit = merit_of(header, plain, below, options); merit > best_merit) {
      best_merit = merit;
      best = std::move(header);
    }
  };
  for (const char separator : separators) {
    if (separator == ',' || plain.contains(separator)) consider({separator, names_on_line(plain, separator)});
  }
  if (auto names = names_between_wide_gaps(plain); !best && names.size() > 2)
    consider({' ', std::move(names)});
  return best;
}

std::optional<TableHeader> header_of_given_columns(std::string_view line, const LogOptions& options) {
  if (options.columns.empty()) return std::nullopt;
  CellSplitter splitter;
  for (const char separator : separators) {
    auto& cells = splitter.split(line, separator);
    while (cells.size() > options.columns.size() && cells.back().empty()) cells.pop_back();
    const auto numbers =
        std::ranges::count_if(cells, [](auto cell) { return take_number(cell).has_value(); });
    // Any sentence can have as many words as there are columns.
    const bool has_number = numbers > 0 && (separator != ' ' || numbers * 3 > std::ssize(cells));
    const bool is_words_of_csv = separator == ' ' && line.find_first_of(",;") != std::string_view::npos;
    if (cells.size() == options.columns.size() && has_number && !is_words_of_csv &&
        (cells.size() > 1 || time_on_line(line).empty()))
      return TableHeader{separator, options.columns};
  }
  return std::nullopt;
}

Layout table_layout(const TableHeader& header, LineSpan rows, const LogOptions& options) {
  std::vector<ColumnSample> samples(header.names.size());
  RowSplitter splitter{header};
  for (const auto line : rows) {
    const auto* cells = splitter.split(line);
    // Headers repeat, and the dmon tools have a line of units.
    if (cells == nullptr || cells->empty() || cells->back() == header.names.back() ||
        std::ranges::none_of(line, is_digit))
      continue;
    for (const auto [sample, cell] : std::views::zip(samples, *cells)) sample.add(cell);
  }
  return make_layout(header.names, samples, options);
}

Result<> check_given_columns(const LogOptions& options) {
  const auto is_figure = [](const std::string& name) {
    return (words_of(name).tags & ~(tag::time | tag::id | tag::name)) != 0;
  };
  if (options.columns.empty() || make_layout(options.columns, {}, options).has_readings() ||
      std::ranges::any_of(options.columns, is_figure))
    return {};
  return failure(
      "--columns names no figure that gpusol reads. Give nvidia-smi's field names, as in "
      "--columns timestamp,index,utilization.gpu,memory.used");
}

std::string explain_uneven_rows(LineSpan lines) {
  lines = lines.first(std::min<std::size_t>(lines.size(), 2000));
  if (lines.size() < 3) return {};
  const TableHeader first{',', names_on_line(lines.front(), ',')};
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const auto line : lines) {
    const TableHeader row{',', names_on_line(line, ',')};
    if (row.names.size() > 2 && has_values(row) && !line.contains(": ")) ++rows_by_width[row.names.size()];
  }
  const auto counts = rows_by_width | std::views::values;
  const auto rows = std::ranges::fold_left(counts, 0UZ, std::plus{});
  if (rows * 4 < (lines.size() - 1) * 3) return {};
  const auto [width, usual] = *std::ranges::max_element(counts).base();
  if (first.names.size() > 1 && !has_values(first) && !rows_by_width.contains(first.names.size())) {
    return fmt::format(
        "its header names {} columns, but its rows have {}. Correct the header, or name the rows' columns "
        "with "
        "--columns",
        first.names.size(), width);
  }
  if (!has_values(first) || usual * 3 >= rows * 2) return {};
  return fmt::format(
      "it has no header, and its rows have from {} to {} cells. Split it where they change, and name each "
      "part's columns with --columns",
      rows_by_width.begin()->first, rows_by_width.rbegin()->first);
}

std::string explain_no_header(LineSpan lines, const LogOptions& options) {
  const TableHeader widest = widest_line(lines);
  if (!options.columns.empty()) {
    return fmt::format("--columns names {} columns, but its rows have {}. Name every column, in order",
                       options.columns.size(), widest.names.size());
  }
  for (const auto& mapping : options.mappings) {
    if (positions_of(mapping, widest.names).empty()) {
      return fmt::format("it has no column '{}' for --map. Its columns are: {:.1000}", mapping.header,
                         fmt::to_string(fmt::join(widest.names, ", ")));
    }
  }
  const auto is_sentence = [](const std::string& name) { return name.contains(": ") || name.size() > 200; };
  if (widest.names.size() < 2 || std::ranges::any_of(widest.names, is_sentence)) return {};
  RowSplitter splitter{widest};
  const auto is_row = [&](auto line) {
    return std::ranges::any_of(line, is_digit) && splitter.split(line) != nullptr;
  };
  if (std::ranges::count_if(lines, is_row) * 3 >= std::ssize(lines))
    return table_layout(widest, lines, options).explain_no_readings();
  if (std::ranges::none_of(widest.names,
                           [](const auto& name) { return words_of(name).has(tag::gpu | tag::util); }))
    return {};
  return lines.size() == 1
             ? std::string{no_samples}
             : fmt::format(
                   "its header names {} columns, but no row has that many. Correct the header, or "
                   "name the rows' columns with --columns",
                   widest.names.size());
}

}  // namespace gpusol
