#include <algorithm>
#include <array>
#include <ranges>

#include "base/cell_splitter.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

// With one GPU, these sensors do not say that they are the GPU's.
constexpr auto afterburner_gpu_sensors =
    std::to_array<std::string_view>({"Memory usage", "Core clock", "Memory clock", "Power", "Fan speed"});

/// Each line starts with its kind and its time. Kind 02 names the sensors, 03 gives one's unit, and 80 is a
/// sample.
class AfterburnerParser final : public RecordParser {
 public:
  explicit AfterburnerParser(ReadIssues& issues) : issues_{&issues} {}

  Result<> add_line(const LogLine& line, std::deque<Record>& records) override {
    const std::string plain = without_styling(line.text);
    const auto& cells = splitter_.split(plain, ',');
    const bool is_whole =
        line.ended || (cells.back().contains('.') &&
                       cells.back().find('.') + 4 == cells.back().size());  // Each value has three decimals.
    const auto kind = cells.front();
    const auto rest = cells | std::views::drop(2);
    if (kind == "02") {
      names_.clear();
      for (const auto name : rest)
        names_.push_back((std::ranges::contains(afterburner_gpu_sensors, name) ? "GPU " : "") +
                         std::string{name});
    } else if (kind == "03" && rest.size() >= 2) {
      if (const auto sensor = to_integer<std::size_t>(rest[0]);
          sensor && *sensor < names_.size() && !names_[*sensor].ends_with(']'))
        names_[*sensor] += fmt::format(" [{}]", rest[1]);
    } else if (kind == "80" && is_whole && !names_.empty() && rest.size() == names_.size()) {
      Record& record = records.emplace_back(line.number, "", std::string{cells[1]});
      for (const auto [name, value] : std::views::zip(names_, rest))
        record.fields.emplace_back(name, std::string{value});
    } else if (kind != "00" && kind != "01" && !trim(line.text).empty()) {
      issues_->count(line.ended ? LeftOut::MalformedRow : LeftOut::CutOff, line.number);
    }
    return {};
  }

 private:
  ReadIssues* issues_;
  CellSplitter splitter_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<RecordParser> afterburner_parser(ReadIssues& issues) {
  return std::make_unique<AfterburnerParser>(issues);
}

bool is_afterburner_title(std::string_view line) {
  return line.starts_with("00,") && line.contains("Hardware monitoring log");
}

}  // namespace gpusol
