#include <algorithm>
#include <ranges>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/logs/records/long_form.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

struct LongTableHeader {
  char separator = ',';
  std::vector<std::string> names;
  LongForm form;
};

std::optional<LongTableHeader> long_table_header(std::string_view line) {
  if (line.size() > 4096 || !lower_case(line).contains("val")) return std::nullopt;
  const auto first_separator = line.find_first_of(",;\t");
  if (first_separator == std::string_view::npos) return std::nullopt;
  CellSplitter splitter;
  auto names = splitter.split(line, line[first_separator]) | std::ranges::to<std::vector<std::string>>();
  auto form = LongForm::of(names);
  if (!form) return std::nullopt;
  return LongTableHeader{line[first_separator], std::move(names), *std::move(form)};
}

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
    if (!line.ended && header_->form.value + 1 >= cells.size()) {
      issues_->count(LeftOut::CutOff, line.number);
    } else if (cells.size() != header_->names.size()) {
      issues_->count(LeftOut::MalformedRow, line.number);
    } else if (std::ranges::equal(cells, header_->names)) {
      issues_->count(LeftOut::RepeatedHeader, line.number);
    } else {
      const auto value = cells[header_->form.value];
      if (decimal_mark_ == 0) decimal_mark_ = decimal_mark_in(value, {});
      // A spreadsheet that separates by commas also groups by them.
      if (decimal_mark_ == 0 && header_->separator == ',' && value.contains(',')) decimal_mark_ = '.';
      return joiner_.add(header_->form, header_->names, cells,
                         {line.number, std::string{line.node}, std::string{line.time}});
    }
    return {};
  }

  void finish(std::deque<Record>& records) override { joiner_.finish(records); }

  [[nodiscard]] char decimal_mark() const override { return decimal_mark_; }

 private:
  ReadIssues* issues_;
  CellSplitter splitter_;
  std::optional<LongTableHeader> header_;
  LongFormJoiner joiner_;
  char decimal_mark_ = 0;
};

}  // namespace

std::unique_ptr<RecordParser> long_table_parser(ReadIssues& issues) {
  return std::make_unique<LongTableParser>(issues);
}

bool is_long_table_header(std::string_view line, LineSpan below) {
  const auto header = long_table_header(without_styling(line.substr(0, 4097)));
  if (!header || below.empty()) return false;
  CellSplitter splitter;
  if (lower_case(below.front()).contains("dcgm_")) return false;
  return std::ranges::any_of(below | std::views::take(4), [&](std::string_view row) {
    const auto& cells = splitter.split(row, header->separator);
    return cells.size() >= header->names.size() && !is_dcgm_name(cells[header->form.metric]) &&
           std::ranges::any_of(cells[header->form.value], is_digit);
  });
}

}  // namespace gpusol
