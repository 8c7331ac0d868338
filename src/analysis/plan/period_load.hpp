#pragma once

#include "analysis/plan/demand.hpp"
#include "analysis/thresholds.hpp"
#include "model/period.hpp"

// What one period says about the use of its GPUs, servers and workloads.
namespace gpusol::planning {

/// A period's maximum. A frame that stands alone has only its reading.
template <class Readings>
Reading highest(const Frame& period, Subject subject, std::string_view id, const auto& metrics,
                const Readings& readings, Reading Readings::* field) {
  const SubjectRollups* rollups = find_rollups(period, subject, id);
  if (rollups == nullptr) return readings.*field;
  return rollups->columns[std::ranges::find(metrics, field, &Metric<Readings>::field) - metrics.begin()]
      .max();
}

inline Reading larger(Reading left, Reading right) {
  return left && right ? std::max(*left, *right) : left.or_else(right);
}

/// The share in which the GPU was lost or stalled.
double down_share(const Frame& period, const Gpu& gpu);

/// Its output, as a share of what it can safely serve.
Reading server_share(const Frame& period, const Server& server, const Thresholds& limits);

struct GpuLoad {
  Reading share;
  Basis basis = Basis::Busy;
  bool is_cache_led = false;  ///< The KV cache sets it, since that is fuller than the GPU is active.
  bool has_requests = false;
};

/// `server_shares` are those of the period's servers.
GpuLoad load_of(const Frame& period, const Gpu& gpu, std::span<const Reading> server_shares);

}  // namespace gpusol::planning
