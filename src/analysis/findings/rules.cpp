#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

double LoadInput::attained() const {
  return std::min(1.0, std::max(of_busy(signal::Compute).value_or(0) / limits.compute_bound_pct,
                                of_busy(signal::Memory).value_or(0) / limits.memory_bound_pct));
}

std::string LoadInput::share_of_peak(signal::Gpu signal) const {
  if (busy() >= 90) return fmt::format("{} of its peak", percent(mean(signal)));
  return fmt::format("{} of its peak while kernels run, or {} with the idle time", percent(of_busy(signal)),
                     percent(mean(signal)));
}

std::vector<Evidence> LoadInput::evidence(std::initializer_list<Evidence> more) const {
  std::vector<Evidence> all{{"busy_pct", mean(signal::Busy)},
                            {"sm_active_pct", mean(signal::SmActive)},
                            {"compute_sol_pct", mean(signal::Compute)},
                            {"memory_sol_pct", mean(signal::Memory)}};
  all.append_range(more);
  return all;
}

std::vector<Evidence> ServerInput::evidence(std::initializer_list<Evidence> more) const {
  std::vector<Evidence> all{{"running_requests", load.all.mean(signal::Running)},
                            {"waiting_requests", load.all.mean(signal::Waiting)},
                            {"kv_cache_pct", load.all.mean(signal::KvCache)},
                            {"output_tokens_per_s", load.all.mean(signal::OutputRate)}};
  all.append_range(more);
  return all;
}

std::vector<Span> RunInput::of(const Episodes& episodes) const {
  if (!only_ongoing) return episodes.all();
  return episodes.ongoing().empty() ? std::vector<Span>{} : std::vector{episodes.ongoing()};
}

}  // namespace gpusol::rules
