#include "sources/logs/date_order.hpp"

#include <vector>

#include "base/regex.hpp"
#include "base/strings.hpp"
#include "sources/logs/records/parsers.hpp"

namespace gpusol {
namespace {

/// Drops each order in which a log's dates are impossible, go back, or leap by a month where another has a
/// day.
class DateOrders {
 public:
  void add_line(std::string_view line) {
    if (!last_date_.empty() && line.contains(last_date_)) return;
    if (line.empty() || !date_.search(line.substr(0, 400))) return;
    last_date_ = date_.group(0);
    for (Candidate& candidate : candidates_) {
      const auto day = TimeParser{candidate.order}.parse_date(last_date_).value_or(std::nullopt);
      candidate.is_possible = day && day >= candidate.day;
      candidate.step = day && candidate.day ? (*day - *candidate.day).count() : 0;
      candidate.day = day;
    }
    if (std::ranges::none_of(candidates_, &Candidate::is_possible)) {
      candidates_.clear();
      return;
    }
    std::erase_if(candidates_, [](const Candidate& candidate) { return !candidate.is_possible; });
    if (std::ranges::min(candidates_, {}, &Candidate::step).step <= 7)
      std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.step >= 28; });
  }

  [[nodiscard]] bool is_open() const { return !last_date_.empty() && candidates_.size() > 1; }
  [[nodiscard]] bool has_date() const { return !last_date_.empty(); }
  [[nodiscard]] DateOrder order() const {
    return candidates_.size() == 1 ? candidates_[0].order : DateOrder::Unknown;
  }

 private:
  struct Candidate {
    DateOrder order;
    std::optional<std::chrono::local_days> day;
    std::int64_t step = 0;
    bool is_possible = true;
  };

  Regex date_ =
      Regex::compile(R"((?<![\w/.:-])\d\d?([/-])\d\d?\1\d\d(?:\d\d)?(?=[ ,;\t"_T]+\d\d?:))").value();
  std::string last_date_;
  std::vector<Candidate> candidates_{{DateOrder::DayFirst}, {DateOrder::MonthFirst}, {DateOrder::YearFirst}};
};

}  // namespace

DateOrder find_date_order(LineReader& lines, const std::string& path) {
  DateOrders orders;
  auto start = lines.peek(1);
  if (start.contains("GR3D") || start.contains("(lfb ")) return DateOrder::MonthFirst;  // tegrastats
  if (is_afterburner_title(start.substr(0, 80))) return DateOrder::DayFirst;
  for (int count = 0; count < 64 && !orders.has_date(); ++count) orders.add_line(take_until(start, '\n'));
  if (!orders.is_open()) return orders.order();

  orders = {};
  if (lines.state().size == 0 || path == "-") {
    for (auto text = lines.peek(4U << 20U); !text.empty() && (!orders.has_date() || orders.is_open());)
      orders.add_line(take_until(text, '\n'));
  } else if (auto input = Input::open(path)) {
    LineReader again{std::move(*input)};
    for (auto line = again.next(); line && (!orders.has_date() || orders.is_open()); line = again.next())
      orders.add_line(line->text);
  }
  return orders.order();
}

}  // namespace gpusol
