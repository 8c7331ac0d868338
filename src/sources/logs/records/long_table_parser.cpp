#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/logs/columns/column_names.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_long_table_rows = 400'000;

/// The places of a long table's columns.
struct LongTableHeader {
  char separator = ',';
  std::vector<std::string> names;
  std::size_t metric = 0, value = 0;
  std::optional<std::size_t> unit, time;
  std::vector<std::size_t> identities;  ///< They name the GPU, its node or its workload.
};

std::optional<LongTableHeader> long_table_header(std::string_view line) {
  if (line.size() > 4096 || !lower_case(line).contains("value")) return std::nullopt;
  const auto first_separator = line.find_first_of(",;\t");
  if (first_separator == std::string_view::npos) return std::nullopt;
  LongTableHeader header{.separator = line[first_separator]};
  CellSplitter splitter;
  header.names.assign_range(splitter.split(line, header.separator) |
                            std::views::transform([](auto name) { return std::string{name}; }));
  const auto place_of = [&](std::string_view keys) -> std::optional<std::size_t> {
    for (const auto key : split(keys, ' ')) {
      const auto found =
          std::ranges::find(header.names, key, [](const auto& name) { return column_name(name).key; });
      if (found != header.names.end()) return found - header.names.begin();
    }
    return std::nullopt;
  };
  const auto metric = place_of("metric metricname key tag variable field sensor parameter measurement name");
  const auto value = place_of("value metricvalue");
  if (!metric || !value) return std::nullopt;
  header.metric = *metric;
  header.value = *value;
  header.unit = place_of("unit units");
  for (std::size_t place = 0; place < header.names.size(); ++place) {
    if (place == *metric) continue;
    if (words_of(header.names[place]).has(tag::time)) {
      header.time = header.time.value_or(place);
    } else if (is_known_column(header.names[place])) {
      header.identities.push_back(place);
    }
  }
  return header;
}

/// Holds the whole table, since an export often has one figure's rows after another's.
class LongTableParser final : public RecordParser {
 public:
  explicit LongTableParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& /*records*/) override {
    if (line.text.find_first_not_of(",;\t\" ") == std::string_view::npos) return {};
    const std::string plain = without_styling(line.text);
    if (!header_) {
      header_ = long_table_header(plain);
      if (!header_) issues_->count(LeftOut::OtherLine, line.number);
      return {};
    }
    auto& cells = splitter_.split(plain, header_->separator);
    while (cells.size() > header_->names.size() && cells.back().empty()) cells.pop_back();
    if (!line.ended && header_->value + 1 >= cells.size()) {
      issues_->count(LeftOut::CutOff, line.number);
    } else if (cells.size() != header_->names.size()) {
      issues_->count(LeftOut::MalformedRow, line.number);
    } else if (std::ranges::equal(cells, header_->names)) {
      issues_->count(LeftOut::RepeatedHeader, line.number);
    } else {
      add_entry(*header_, cells, line);
    }
    if (entries_.size() <= max_long_table_rows) return {};
    return failure(
        "it has over {} rows of one figure each, the most that such a table may. Give each figure a column, "
        "or split the file",
        max_long_table_rows);
  }

  void finish(std::deque<Record>& records) override {
    if (!header_) return;
    const auto has_order = [](const Entry& entry) {
      return entry.seconds > 0 || (entry.time.size() > 8 && is_digits(entry.time.substr(0, 4)));
    };
    if (std::ranges::count_if(entries_, has_order) * 2 > std::ssize(entries_))
      std::ranges::stable_sort(entries_, {},
                               [](const Entry& entry) { return std::tie(entry.seconds, entry.time); });
    std::map<std::string, std::size_t> latest;  // Of each GPU: the place of its last record.
    for (Entry& entry : entries_) {
      std::string gpu = entry.start.node;
      for (const RecordField& field : entry.start.fields | std::views::take(header_->identities.size()))
        gpu.append("\n").append(field.value);
      const auto [place, is_new] = latest.try_emplace(std::move(gpu), records.size());
      if (is_new ||
          std::ranges::contains(records[place->second].fields, entry.figure.name, &RecordField::name) ||
          records[place->second].fields.size() > 1000) {
        place->second = records.size();
        records.push_back(std::move(entry.start));
      }
      records[place->second].fields.push_back(std::move(entry.figure));
    }
    entries_ = {};
  }

 private:
  struct Entry {
    Record start;  ///< With the row's identities, and then its times.
    RecordField figure;
    std::string time;
    double seconds = 0;  ///< If the time is a number.
  };

  void add_entry(const LongTableHeader& header, std::span<const std::string_view> cells,
                 const LogLine& line) {
    Entry& entry = entries_.emplace_back(
        Record{line.number, std::string{line.node}, std::string{line.time}},
        RecordField{lower_case(cells[header.metric]), std::string{cells[header.value]}});
    if (header.unit && !cells[*header.unit].empty())
      entry.figure.name += fmt::format(" [{}]", cells[*header.unit]);
    if (header.separator == ';' && !entry.figure.value.contains('.'))
      std::ranges::replace(entry.figure.value, ',', '.');
    for (const auto place : header.identities)
      entry.start.fields.emplace_back(header.names[place], std::string{cells[place]});
    if (!header.time) return;
    const auto add_time = [&](std::size_t place) {
      entry.start.fields.emplace_back(header.names[place], std::string{cells[place]});
      entry.time += cells[place];
    };
    add_time(*header.time);
    // A date's column is followed by that for the time of day.
    if (const auto next = *header.time + 1; next < cells.size() && cells[next].contains(':') &&
                                            !entry.time.contains(':') &&
                                            words_of(header.names[next]).has(tag::time))
      add_time(next);
    if (const auto seconds = to_number(entry.time); seconds && std::isfinite(*seconds))
      entry.seconds = *seconds;
  }

  ReadIssues* issues_;
  CellSplitter splitter_;
  std::optional<LongTableHeader> header_;
  std::deque<Entry> entries_;
};

}  // namespace

std::unique_ptr<RecordParser> long_table_parser(ReadIssues& issues) {
  return std::make_unique<LongTableParser>(issues);
}

bool is_long_table_header(std::string_view line, LineSpan below) {
  const auto header = long_table_header(without_styling(line.substr(0, 4097)));
  if (!header || below.empty()) return false;
  CellSplitter splitter;
  const auto& cells = splitter.split(below.front(), header->separator);
  return cells.size() >= header->names.size() && !is_dcgm_name(cells[header->metric]) &&
         std::ranges::any_of(cells[header->value], is_digit);
}

}  // namespace gpusol
