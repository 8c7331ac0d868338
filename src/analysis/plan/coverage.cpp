#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/words.hpp"

// Whether the data shows enough of a workload's life for a cut.
namespace gpusol::planning {
namespace {

// A short outage of the monitoring must not make a week too little.
constexpr std::size_t max_unseen_hours = 3;

/// How many different slots of each hour of a cycle have a figure.
template <std::size_t Hours>
std::array<int, Hours> slots_seen(CurveView curve, const Calendar& calendar) {
  std::bitset<Hours * slots_per_hour> seen;
  for (const Point& point : curve) seen.set(calendar.local(point.slot) % seen.size());
  std::array<int, Hours> counts{};
  for (std::size_t slot = 0; slot < seen.size(); ++slot)
    counts.at(slot / slots_per_hour) += seen[slot] ? 1 : 0;
  return counts;
}

bool is_unseen(int slots) { return slots < slots_per_hour / 2; }

}  // namespace

std::string unseen_hours(CurveView curve, const Calendar& calendar) {
  const auto hours = slots_seen<24>(curve, calendar);
  if (std::ranges::all_of(hours, is_unseen)) return "most of every hour";
  std::vector<std::string> ranges;
  for (std::size_t start = 0; start < 24; ++start) {
    if (!is_unseen(hours.at(start)) || is_unseen(hours.at((start + 23) % 24))) continue;
    std::size_t end = start;
    while (is_unseen(hours.at(end % 24))) ++end;
    ranges.push_back(fmt::format("{:02}:00 to {:02}:00", start, end % 24));
  }
  return listed(ranges);
}

std::string why_no_cut(const WorkloadPlan& plan, CurveView load, const Context& context) {
  if (context.options->is_partial) return "part of the data could not be read, and the peak may lie there";
  if (plan.has_finished) return {};
  if (load.empty()) return "the source has no figure for the load of its GPUs";
  if (const std::string hours = unseen_hours(load, context.calendar); !hours.empty())
    return fmt::format("{} is missing from the data on every day, and the peak may lie there", hours);
  if (plan.kind != Kind::Serving) return {};
  if (std::cmp_greater(2 * plan.demand->sparse_slots, load.size()))
    return "its samples are over an hour apart, and the peak may lie between them";
  const auto unseen = std::ranges::count_if(slots_seen<hours_per_week>(load, context.calendar), is_unseen);
  if (std::cmp_less_equal(unseen, max_unseen_hours)) return {};
  return fmt::format(
      "a server is cut only after a whole week was seen, and the data lacks {} of its 168 hours", unseen);
}

}  // namespace gpusol::planning
