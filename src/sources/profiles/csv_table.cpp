#include "sources/profiles/csv_table.hpp"

#include <functional>

#include "base/strings.hpp"

namespace gpusol::profiling {
namespace {

// The decimal mark that this cell can only have, or '\0'. Profilers write numbers as the locale does.
char decimal_mark_of(std::string_view cell) {
  if (cell.empty() || !is_digit(cell.front()) ||
      cell.find_first_not_of("0123456789.,") != std::string_view::npos)
    return '\0';
  const auto first = cell.find_first_of(".,");
  const auto last = cell.find_last_of(".,");
  if (last == std::string_view::npos) return '\0';
  const bool ends_in_group = cell.size() - last == 4;
  if (first != last && cell[first] == cell[last]) {
    // A host's address is no number.
    if (!ends_in_group || cell.contains(cell[last] == '.' ? ',' : '.') || (last - first) % 4 != 0)
      return '\0';
    return cell[last] == '.' ? ',' : '.';
  }
  return first != last || !ends_in_group || first > 3 || cell.front() == '0' ? cell[last] : '\0';
}

// What a profiler prints about itself, also between its tables.
bool is_tool_message(std::string_view line) {
  return std::ranges::any_of(
      std::array{"==", "```", "Processing ", "Generating ", "Exporting ", "SKIPPED", "NOTICE", "**"},
      [&](std::string_view start) { return line.starts_with(start); });
}

// "Kernel Name" and "kernel_name" are one.
bool is_same_column(std::string_view left, std::string_view right) {
  const auto is_filler = [](char c) { return c == ' ' || c == '_'; };
  for (;; left.remove_prefix(1), right.remove_prefix(1)) {
    take_while(left, is_filler);
    take_while(right, is_filler);
    if (left.empty() || right.empty()) return left.empty() && right.empty();
    if (left.front() != right.front()) return false;
  }
}

// Each header that is looked for has one of these words, which spares splitting every line of other files.
bool could_be_header(std::string_view line) {
  const std::string lower = lower_case(line);
  return lower.contains("name") || lower.contains("time");
}

}  // namespace

std::optional<CsvHeader> CsvHeader::of(std::string_view line, Test test) {
  CellSplitter splitter;
  for (const char separator : {',', ';', '\t'}) {
    if (!line.contains(separator)) continue;
    CsvHeader header;
    header.separator_ = separator;
    for (const auto cell : splitter.split(line, separator)) {
      const auto bracket = cell.ends_with(')') ? cell.rfind('(') : std::string_view::npos;
      header.names_.push_back(lower_case(trim(cell.substr(0, bracket))));
      header.units_.emplace_back(
          bracket == std::string_view::npos ? "" : cell.substr(bracket + 1, cell.size() - bracket - 2));
    }
    if (test(header)) return header;
  }
  return std::nullopt;
}

bool CsvHeader::is_in(std::string_view text, Test test) {
  while (!text.empty()) {
    const auto line = take_while(text, [](char c) { return c != '\n' && c != '\r'; });
    take_while(text, is_space);
    if (could_be_header(line) && of(line, test)) return true;
  }
  return false;
}

std::size_t CsvHeader::column(std::initializer_list<std::string_view> names) const {
  for (const auto name : names) {
    if (const auto found = std::ranges::find_if(names_, std::bind_front(is_same_column, name));
        found != names_.end())
      return found - names_.begin();
  }
  return absent;
}

std::string_view CsvHeader::unit(std::size_t column) const {
  return column < units_.size() ? std::string_view{units_[column]} : std::string_view{};
}

// A quoted cell can hold line breaks.
bool CsvTable::next_line() {
  const auto line = builder_->is_full() ? std::nullopt : lines_->next();
  if (!line) return false;
  line_ = line->text;
  line_number_ = line->number;
  if (!has_header_) return true;
  cells_ = splitter_.split(line_, header_.separator());
  for (int joined = 0; splitter_.quote_left_open() && joined < 16; ++joined) {
    const auto more = lines_->next();
    if (!more) {
      builder_->mark_cut_off();
      return false;
    }
    line_.append(" ").append(more->text);
    cells_ = splitter_.split(line_, header_.separator());
  }
  return true;
}

bool CsvTable::next() {
  while (next_line()) {
    const auto starts_number = [](std::string_view cell) { return !cell.empty() && is_digit(cell.front()); };
    if (!has_header_ || std::ranges::none_of(cells_, starts_number)) {
      if (auto header = could_be_header(line_) ? CsvHeader::of(line_, test_) : std::nullopt) {
        header_ = std::move(*header);
        has_header_ = true;
        continue;
      }
    }
    if (!has_header_ || is_tool_message(trim(line_)) || std::ranges::all_of(cells_, &std::string_view::empty))
      continue;
    learn_decimal_mark();
    return true;
  }
  return false;
}

void CsvTable::learn_decimal_mark() {
  // A compute capability has a point in every locale.
  const auto capability = header_.column({"cc"});
  for (std::size_t column = 0; column < cells_.size() && decimal_mark_ == '\0'; ++column) {
    if (column != capability) decimal_mark_ = decimal_mark_of(cells_[column]);
  }
}

std::string_view CsvTable::text(std::initializer_list<std::string_view> columns) const {
  const auto column = header_.column(columns);
  return column < cells_.size() ? cells_[column] : std::string_view{};
}

std::string CsvTable::plain_number(std::string_view cell) const {
  const char usual_mark = header_.separator() == ';' ? ',' : '.';
  char mark = decimal_mark_of(cell);
  if (mark == '\0') mark = decimal_mark_ != '\0' ? decimal_mark_ : usual_mark;
  std::string plain;
  for (const char c : cell) {
    const bool groups =
        c == '.' || c == ',' || c == ' ' || c == '\'' || static_cast<unsigned char>(c) >= 0x80;
    if (c == mark) plain += '.';
    if (!groups && c != '%') plain += c;
  }
  return plain;
}

Reading CsvTable::number(std::initializer_list<std::string_view> columns) const {
  const auto value = to_number(plain_number(text(columns)));
  return value && *value >= 0 ? Reading{*value} : Reading{};
}

std::optional<Nanos> CsvTable::nanos(std::initializer_list<std::string_view> columns) const {
  const auto unit = header_.unit(header_.column(columns));
  const Reading factor = unit.empty() ? Reading{1.0} : unit_factor(unit);
  if (factor == 1.0) {
    if (const auto whole = to_integer<Nanos>(plain_number(text(columns))))
      return *whole >= 0 && *whole < max_time ? whole : std::nullopt;
  }
  const Reading value = factor ? number(columns).times(*factor) : factor;
  return value && *value < static_cast<double>(max_time) ? std::optional<Nanos>{std::llround(*value)}
                                                         : std::nullopt;
}

void CsvTable::reject_row() {
  if (std::ranges::none_of(line_, is_digit) || lower_case(cells_.front()).starts_with("total")) {
    builder_->leave_out("other-row", "a row of text or of totals", 1, line_number_);
    return;
  }
  builder_->leave_out("bad-row", "a row that could not be read", 1, line_number_);
}

Result<> CsvTable::finish() {
  if (!lines_->error().empty()) return std::unexpected{lines_->error()};
  if (lines_->state().cut_off) builder_->mark_cut_off();
  return {};
}

Reading unit_factor(std::string_view unit) {
  static constexpr auto factors = std::to_array<std::pair<std::string_view, double>>({
      {"ns", 1},     {"nsec", 1},          {"nsecond", 1},
      {"us", 1e3},   {"usec", 1e3},        {"usecond", 1e3},
      {"µs", 1e3},   {"μs", 1e3},          {"ms", 1e6},
      {"msec", 1e6}, {"msecond", 1e6},     {"s", 1e9},
      {"sec", 1e9},  {"second", 1e9},      {"b", 1},
      {"kb", 1e3},   {"mb", 1e6},          {"gb", 1e9},
      {"kib", 1024}, {"mib", 1024 * 1024}, {"gib", 1024 * 1024 * 1024},
  });
  for (const auto& [name, factor] : factors) {
    if (equals_ignoring_case(name, unit)) return factor;
  }
  return {};
}

}  // namespace gpusol::profiling
