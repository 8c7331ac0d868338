#include <algorithm>
#include <ranges>

#include "base/cell_splitter.hpp"
#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

using ListCells = std::vector<std::string_view>;

// The numbers of "[90, 10]", "90;10" or "90 % 10 %". Empty for any other cell. "90,10" and "1 094" are one
// number each, unless the row `has_lists`.
ListCells items_in_cell(std::string_view cell, bool has_lists) {
  thread_local Regex item =
      Regex::compile(R"(^ *'?(?<item>\d+(?:\.\d*)?(?: ?(?:%|[MG]i?B|W))?|N/A|None|nan)'?(?: *[,;|] *| +|$))")
          .value();
  const bool has_brackets = cell.size() > 1 && ((cell.starts_with('[') && cell.ends_with(']')) ||
                                                (cell.starts_with('(') && cell.ends_with(')')));
  ListCells items;
  for (auto rest = has_brackets ? cell.substr(1, cell.size() - 2) : cell; !rest.empty();) {
    if (items.size() == max_values_in_list || !item.search(rest)) return {};
    items.push_back(item.group("item"));
    rest.remove_prefix(item.group(0).size());
  }
  if (has_lists || (has_brackets && cell != "[N/A]")) return items;
  const bool may_be_number = items.size() < 2 || (cell.contains(',') && !cell.contains(", ")) ||
                             (cell.contains(' ') && !cell.contains(',') && is_digits(items[1].substr(0, 3)) &&
                              items[1].size() >= 3 && items[0].size() <= 3);
  return may_be_number ? ListCells{} : items;
}

/// A table's header, and which of its columns hold a value for each GPU.
class ListTable {
 public:
  explicit ListTable(std::string_view header) : separator_{header[header.find_first_of(",;\t")]} {
    names_ = splitter_.split(header, separator_) | std::ranges::to<std::vector<std::string>>();
    for (const std::string& name : names_) {
      const HeaderWords words = words_of(name);
      may_be_list_.push_back(
          words.has(tag::util | tag::memory | tag::power | tag::temperature | tag::clock) &&
          !words.is_hosts() && !words.has_unknown && !words.gpu);
    }
  }

  /// Nothing unless the line has a cell for each column, and lists of one length.
  std::optional<std::vector<RecordField>> fields_of(std::string_view line) {
    const ListCells& cells = cells_of(line);
    length_ = 0;
    if (cells.size() != names_.size()) return std::nullopt;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (may_be_list_[at]) length_ = std::max(length_, items_in_cell(cells[at], false).size());
    }
    if (length_ == 0) length_ = last_length_;
    std::vector<RecordField> fields;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const auto items = may_be_list_[at] ? items_in_cell(cells[at], true) : ListCells{};
      if (!items.empty() && items.size() == length_) {
        for (const auto [gpu, value] : std::views::enumerate(items))
          fields.emplace_back(fmt::format("{} gpu{}", names_[at], gpu), std::string{value});
      } else if (items.size() > 1) {
        return std::nullopt;
      } else {
        fields.emplace_back(names_[at], std::string{cells[at]});
      }
    }
    last_length_ = length_;
    return fields;
  }

  /// Of the last line's lists. 0 if it had none.
  [[nodiscard]] std::size_t length() const { return length_; }

 private:
  // Python prints a list without quotes, so its commas seem to separate cells.
  const ListCells& cells_of(std::string_view line) {
    ListCells& cells = splitter_.split(line, separator_);
    for (std::size_t at = 0; at + 1 < cells.size() && !line.contains('"');) {
      if (!cells[at].starts_with('[') || cells[at].ends_with(']') || cells[at + 1].empty()) {
        ++at;
        continue;
      }
      cells[at] = {cells[at].begin(), cells[at + 1].end()};
      cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(at) + 1);
    }
    return cells;
  }

  char separator_;
  CellSplitter splitter_;
  std::vector<std::string> names_;
  std::vector<bool> may_be_list_;
  std::size_t length_ = 0, last_length_ = 0;
};

bool may_head_lists(std::string_view line) {
  return line.size() < 4096 && !line.empty() && !is_digit(line.front()) && !line.contains(':') &&
         line.find_first_of(",;\t") != std::string_view::npos && lower_case(line).contains("gpu");
}

class ListTableParser final : public RecordParser {
 public:
  explicit ListTableParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const std::string plain{trim(without_styling(line.text))};
    if (plain.find_first_not_of(",;\t\" ") == std::string::npos) return {};
    if (plain == header_) {
      issues_->count(LeftOut::RepeatedHeader, line.number);
      return {};
    }
    auto fields = table_ ? table_->fields_of(plain) : std::nullopt;
    if (fields && !line.ended && is_digit(plain.back())) {
      issues_->count(LeftOut::CutOff, line.number);
    } else if (fields) {
      records.emplace_back(line.number, std::string{line.node}, std::string{line.time}, false,
                           *std::move(fields));
      has_rows_ = true;
    } else if (!has_rows_ && may_head_lists(plain)) {
      table_.emplace(header_ = plain);
    } else {
      issues_->count(table_ ? LeftOut::MalformedRow : LeftOut::OtherLine, line.number);
    }
    return {};
  }

 private:
  ReadIssues* issues_;
  std::string header_;
  std::optional<ListTable> table_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<RecordParser> list_table_parser(ReadIssues& issues) {
  return std::make_unique<ListTableParser>(issues);
}

bool is_list_table_header(std::string_view line, LineSpan below) {
  if (below.empty() || !may_head_lists(line)) return false;
  ListTable table{line};
  // Lists that differ in length hold something else, such as the samples of one epoch.
  std::size_t length = 0;
  std::size_t rows = 0;
  below = below.first(std::min<std::size_t>(below.size(), 24));
  for (const auto row : below) {
    const bool fits = table.fields_of(row) && table.length() > 0;
    if (!fits && rows == 0) return false;
    if (rows == 0) length = table.length();
    rows += fits && table.length() == length ? 1 : 0;
  }
  return rows * 4 >= below.size() * 3;
}

}  // namespace gpusol
