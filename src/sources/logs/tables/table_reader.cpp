#include "sources/logs/tables/table_reader.hpp"

#include <utility>

#include <ranges>
#include "base/strings.hpp"

namespace gpusol {
namespace {

// Enough rows to see past an idle start, in a few milliseconds.
constexpr std::size_t rows_to_sample = 20'000, rows_of_pipe_to_sample = 64;
constexpr std::size_t max_tables = 64;

bool has_only_separators(std::string_view line) {
  return std::ranges::all_of(line, [](char c) { return is_space(c) || c == ',' || c == ';' || c == '"'; });
}

bool needs_sample(const Layout& layout) {
  return !layout.unclear_maps.empty() || layout.is_of_processes() ||
         std::ranges::any_of(layout.columns, [](const Column& c) { return c.guessed || c.unit_from_range; });
}

// A row can have "1.000" before any cell shows the decimal mark. 0 leaves it to the cells as they come.
char decimal_mark_of(const TableHeader& header, const Layout& layout, LineSpan rows) {
  if (header.separator == ' ') return '.';
  std::set<char> marks;
  RowSplitter splitter{header};
  for (const auto row : rows) {
    const auto* cells = splitter.split(row);
    if (cells == nullptr) continue;
    for (const auto [cell, column] : std::views::zip(*cells, layout.columns)) {
      if (const char mark = decimal_mark_in(cell, column); mark != 0) marks.insert(mark);
      // A spreadsheet that separates by commas also groups by them.
      if (header.separator == ',' && column.role == Role::Figure && cell.contains(',')) marks.insert('.');
    }
  }
  if (header.separator == ',' && marks.contains('.')) return '.';
  return marks.size() == 1 ? *marks.begin() : '\0';
}

}  // namespace

Result<bool> TableReader::next(Row& row) {
  if (table_ != nullptr && table_->maker.next_of_line(row)) return true;
  while (auto line = lines_->next()) {
    const auto found = read_line(*line, row);
    if (!found) return failure("line {}: {}", line->number, found.error());
    if (*found) return true;
  }
  return finish();
}

Result<bool> TableReader::finish() {
  for (auto& [header, table] : tables_) {
    if (const auto finished = table.maker.finish(); !finished) return error_of(finished);
  }
  if (!any_row_ && table_ != nullptr && !table_->maker.layout().has_readings())
    return std::unexpected{table_->maker.layout().explain_no_readings()};
  return false;
}

// Looking ahead moves the text that a line points into.
void TableReader::hold(LogLine& line) {
  line.text = held_line_ = std::string{line.text};
  line.node = held_node_ = std::string{line.node};
  line.time = held_time_ = std::string{line.time};
}

void TableReader::start_round(std::string_view node) {
  if (const auto found = nodes_in_round_.find(node); found != nodes_in_round_.end())
    nodes_in_round_.erase(found);
  in_round_ = false;
}

Result<bool> TableReader::read_line(LogLine& line, Row& row) {
  if (has_only_separators(line.text)) return false;
  if (same_text(line.text, header_line_)) {
    issues_->count(LeftOut::RepeatedHeader, line.number);
    after_header_ = true;
    start_round(line.node);
    return false;
  }
  if (table_ == nullptr ||
      (!any_row_ && !options_->columns.empty() && table_->splitter.split(line.text) == nullptr)) {
    if (const auto given = header_of_given_columns(line.text, *options_)) {
      hold(line);
      if (const auto used = use_header(*given, line.text); !used) return error_of(used);
    }
  }

  auto outcome = table_ == nullptr || skips_table_ ? Outcome::NoRow : read_row(line, row);
  if (outcome == Outcome::NoRow && table_ != nullptr && table_->splitter.quote_left_open() && line.ended)
    outcome = read_with_next_line(line, row);
  if (!outcome) return error_of(outcome);
  if (*outcome == Outcome::NoRow) {
    auto was_row = read_other_line(line);
    if (!was_row || !*was_row) return was_row;
  }
  after_header_ = false;
  if (*outcome != Outcome::Sample) {
    if (table_->maker.names_gpu() || table_->maker.layout().is_of_processes() || !line.ended) return false;
    row.clear();
    row.gpu.node = line.node;
    row.line = line.number;
    row.unreadable = true;
  }
  row.starts_round = (!in_round_ || !line.node.empty()) && nodes_in_round_.emplace(line.node).second;
  in_round_ = true;
  return true;
}

// A spreadsheet keeps a line break inside a quoted cell. One more line is tried, and no more, so that a stray
// quote cannot swallow the file.
Result<TableReader::Outcome> TableReader::read_with_next_line(LogLine& line, Row& row) {
  hold(line);
  const auto ahead = lines_->ahead(1, 1);
  if (ahead.empty() || std::ranges::count(ahead.front(), '"') % 2 == 0) return Outcome::NoRow;
  line.text = held_line_.append(" ").append(lines_->next().value_or(LogLine{}).text);
  return read_row(line, row);
}

Result<TableReader::Outcome> TableReader::read_row(const LogLine& line, Row& row) {
  RowMaker& maker = table_->maker;
  const auto* cells = table_->splitter.split(line.text);
  if (cells == nullptr || (!line.ended && maker.looks_cut_off(cells->back()))) return Outcome::NoRow;
  // Under a single column, a Unix time has as many cells as a row.
  if (cells->size() == 1 && maker.layout().columns[0].unit != Unit::Bytes && !time_on_line(line.text).empty())
    return Outcome::NoRow;
  auto outcome = maker.make(*cells, line, row);
  if (outcome != Outcome::Sample) return outcome;
  if (!any_row_ && !options_->columns.empty() && maker.had_non_number()) {
    return failure(
        "its values do not have the units of the fields in --columns. Check their order against: {}",
        line.text.substr(0, 200));
  }
  if (!maker.time_column()) {
    const auto words = table_->splitter.words_before();
    auto stamp = times_.read_prefix(line);
    if (!words.empty()) stamp = words.contains(':') ? times_.read_line(words) : times_.read(words);
    if (!stamp) return error_of(stamp);
    if (!*stamp && !words.empty()) {
      issues_->count(LeftOut::BadTime, line.number);
      return Outcome::BadTime;
    }
    row.stamp = *stamp ? *stamp : dated_by_line_;
  }
  maker.share_stamp(row);
  any_row_ = true;
  rows_start_with_digit_ = !cells->front().empty() && is_digit(cells->front().front());
  return outcome;
}

// Returns whether the line seems to be a damaged row.
Result<bool> TableReader::read_other_line(LogLine& line) {
  if (const auto is_header = read_header(line); !is_header || *is_header)
    return is_header.transform([](bool) { return false; });
  const bool is_units_line = std::exchange(after_header_, false) && table_->maker.names_gpu() &&
                             (line.text.contains("Idx") || lower_case(line.text).contains("id "));
  if (is_units_line || equals_ignoring_case(trim(line.text), "id")) return false;
  if (!line.ended && any_row_) {
    issues_->count(LeftOut::CutOff, line.number);
    return false;
  }
  if (const auto is_date = read_date(line); !is_date || *is_date)
    return is_date.transform([](bool) { return false; });
  if (line.text.contains("NVIDIA-SMI")) dated_by_line_.reset();  // That date was the table's.
  const bool like_row = looks_like_row(line.text);
  issues_->count(like_row ? LeftOut::MalformedRow : LeftOut::OtherLine, line.number);
  return like_row;
}

bool TableReader::looks_like_row(std::string_view line) {
  if (table_ == nullptr || skips_table_ || !line.contains(table_->separator)) return false;
  if (any_row_ && rows_start_with_digit_ && is_letter(trim(line).front())) return false;
  // A script puts the time before a tool's blank lines too.
  if (has_only_separators(line.substr(line.find(table_->separator)))) return false;
  // A row whose GPU cells are all empty, or that sums up others, is about something else.
  if (const auto* cells = table_->splitter.split(line);
      cells != nullptr && (std::ranges::contains(*cells, "") || std::ranges::any_of(*cells, titles_summary)))
    return false;
  return std::ranges::count_if(line, is_digit) > std::ranges::count_if(line, is_letter) / 3;
}

Result<bool> TableReader::read_header(LogLine& line) {
  if (!may_be_header(line.text, *options_)) return false;
  hold(line);
  const auto header = header_on_line(line.text, lines_->ahead(24, 2), *options_);
  if (!header) return false;
  // A logger that was killed leaves the start of a row before its successor's header.
  const bool follows_cut_row = any_row_ && is_digit(trim(line.text).front()) &&
                               header->names.front() != "time" && header->separator != ' ';
  if (tables_.contains(*header) || follows_cut_row)
    issues_->count(follows_cut_row ? LeftOut::MalformedRow : LeftOut::RepeatedHeader, line.number);
  if (const auto used = use_header(*header); !used) return error_of(used);
  header_line_ = line.text;
  after_header_ = true;
  start_round(line.node);
  return true;
}

Result<bool> TableReader::read_date(const LogLine& line) {
  if (table_ != nullptr && table_->maker.time_column()) return false;
  // An ambiguous date matters only where it would time rows, and a title's date would not.
  const auto stamp = times_.read_line(line.text);
  if (!stamp && any_row_) return error_of(stamp);
  if (!stamp || !*stamp) return false;
  dated_by_line_ = *stamp;
  start_round(line.node);
  return true;
}

Result<> TableReader::use_header(const TableHeader& header, std::string_view first_row) {
  auto table = tables_.find(header);
  if (table == tables_.end()) {
    if (tables_.size() == max_tables)
      return failure("it has over {} different headers. Give gpusol one table at a time", max_tables);
    const auto layout_of = [&](std::size_t count, std::size_t count_of_pipe) {
      auto rows = lines_->ahead(count, count_of_pipe);
      if (!first_row.empty()) rows.insert(rows.begin(), first_row);
      return table_layout(header, rows, *options_);
    };
    Layout layout = layout_of(rows_of_pipe_to_sample, first_row.empty() ? 2 : 0);
    if (needs_sample(layout)) layout = layout_of(rows_to_sample, rows_of_pipe_to_sample);
    const char decimal_mark = options_->decimal_mark != 0
                                  ? options_->decimal_mark
                                  : decimal_mark_of(header, layout, lines_->ahead(rows_of_pipe_to_sample, 0));
    table = tables_
                .emplace(header, Table{header.separator, RowSplitter{header},
                                       RowMaker{std::move(layout), decimal_mark, times_, *issues_}})
                .first;
  }
  table_ = &table->second;
  const bool is_of_processes = table_->maker.layout().is_of_processes();
  skips_table_ = is_of_processes && has_table_of_gpus_;
  has_table_of_gpus_ = has_table_of_gpus_ || !is_of_processes;
  return {};
}

}  // namespace gpusol
