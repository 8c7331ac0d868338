#pragma once

#include "analysis/live/live_analyzer.hpp"
#include "analysis/live/utilization_totals.hpp"
#include "views/prometheus/exposition.hpp"

namespace gpusol::prometheus {

/// gpusol's own series for the frame that `utilization` had last. docs/agent.md lists them.
void add_frame_series(Exposition& out, const Frame& frame, const UtilizationTotals& utilization,
                      const Assessment& assessment);

/// Empty for a workload that is no Slurm job.
inline std::string_view slurm_job_of(const Workload& workload) {
  return workload.scheduler == "slurm" ? std::string_view{workload.id}.substr(workload.id.find('/') + 1) : "";
}

inline std::string_view pod_of(const Workload& workload) {
  return workload.scheduler == "kubernetes" ? std::string_view{workload.name} : "";
}

}  // namespace gpusol::prometheus
