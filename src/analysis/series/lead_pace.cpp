#include "analysis/series/lead_pace.hpp"

namespace gpusol {

LeadPace choose_lead_pace(std::span<const ProgressSeries* const> paces) {
  const auto standing = [](const ProgressSeries* pace) {
    return std::tuple{pace->has_figures(), pace->bar.empty(), pace->bar == training_bar, pace->step_time,
                      pace->stats.covered};
  };
  if (paces.empty()) return {};
  const ProgressSeries* lead = *std::ranges::max_element(paces, {}, standing);
  if (lead->bar.empty() || lead->bar == training_bar) return {lead};
  const auto rival = std::ranges::find_if(paces, [&](const ProgressSeries* other) {
    return other->bar != lead->bar && other->step_time * 4 >= lead->step_time &&
           other->step_time_s().value_or(0) > 1.25 * lead->step_time_s().value_or(0);
  });
  return {lead, rival == paces.end() ? nullptr : *rival};
}

}  // namespace gpusol
