#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "analysis/report/waterfall.hpp"
#include "analysis/series/distribution.hpp"
#include "analysis/series/run_series.hpp"
#include "analysis/usage/ledger.hpp"
#include "model/catalogue.hpp"

// What is kept of any number of frames. Its size depends on the GPUs and workloads, not on the time.
namespace gpusol {

struct DeviceSummary {
  std::string id;
  std::string name;
  SolSource sol_source = SolSource::None;
  std::uint64_t samples = 0;
  Seconds covered{};
  bool compute_lower_bound = false;  ///< In any sample.
  std::array<Distribution, gpu_metrics.size()> metrics;

  WaterfallMean waterfall;

  [[nodiscard]] const Distribution& metric(GpuField field) const {
    return metrics.at(gpu_metric_index(field));
  }
  [[nodiscard]] bool has(GpuField field) const { return !metric(field).rollup().empty(); }
};

struct GpuSummary : DeviceSummary {
  GpuSummary* successor = nullptr;  ///< For `next_in_usual_order`.
  std::string node;
  std::optional<int> index;
  std::map<int, DeviceSummary> slices;  ///< By GPU instance.
  Seconds lost{}, stalled{};
  Seconds throttle_known{};
  std::map<std::uint64_t, Seconds> throttled;  ///< By bit.
  Reading energy_j;                            ///< The energy counter's growth, over its restarts.
  Reading last_energy_total_j;
  Time last_at;
  std::set<std::string_view> assumed_precisions;  ///< Of the estimate of TFLOP/s.
};

struct NodeSummary {
  std::uint64_t samples = 0;
  std::array<Distribution, host_metrics.size()> metrics;
};

struct WorkloadSummary {
  Workload identity;  ///< With every GPU that it held. Its readings are unused.
  Span span;
  std::uint64_t samples = 0;
  std::array<Distribution, workload_metrics.size()> metrics;
};

struct ServerSummary {
  std::uint64_t samples = 0;
  std::array<Distribution, server_metrics.size()> metrics;

  [[nodiscard]] ServerReadings means() const;
};

class RunSummary {
 public:
  /// Further workloads are counted and left out, so that short jobs cannot fill the memory.
  static constexpr std::size_t max_workloads = 1000;

  explicit RunSummary(Thresholds limits = {}) : series_{std::move(limits)} {}

  void add(const Frame& frame);

  [[nodiscard]] const RunSeries& series() const { return series_; }
  RunSeries& series() { return series_; }

  /// With an entry for each GPU.
  [[nodiscard]] const UsageLedger& ledger() const { return ledger_; }

  [[nodiscard]] bool empty() const { return from_ > to_; }
  [[nodiscard]] Clock clock() const { return clock_; }

  /// Of the frames that stood for many. Zero if none did.
  [[nodiscard]] Seconds longest_period() const { return longest_period_; }

  /// The times of the first and the last frame.
  [[nodiscard]] Time from() const { return from_; }
  [[nodiscard]] Time to() const { return to_; }

  /// By node, then index. Of a job's frames, only its own GPUs.
  [[nodiscard]] std::vector<const GpuSummary*> gpus() const;

  /// By name. Only nodes whose frames had host figures.
  [[nodiscard]] const std::map<std::string, NodeSummary>& nodes() const { return nodes_; }

  /// By node and id.
  using WorkloadKey = std::pair<std::string, std::string>;
  [[nodiscard]] const std::map<WorkloadKey, WorkloadSummary>& workloads() const { return workloads_; }
  [[nodiscard]] std::uint64_t workload_samples_left_out() const { return workload_samples_left_out_; }

  /// Of one of the servers of `series`.
  [[nodiscard]] const ServerSummary& server(const ServerSeries& server) const {
    return servers_.at({server.node, server.server.id});
  }

  /// The last failure of each source that had one, by name.
  [[nodiscard]] const std::map<std::string, std::string>& source_problems() const { return source_problems_; }

 private:
  void add_gpu(const Frame& frame, const Gpu& gpu);
  void add_workload(const Frame& frame, const Workload& workload);

  Clock clock_ = Clock::Utc;
  Seconds longest_period_{};
  RunSeries series_;
  UsageLedger ledger_{{.is_by_gpu = true}};
  Time from_ = Time::max();
  Time to_ = Time::min();
  std::unordered_map<std::string, GpuSummary> gpus_;
  GpuSummary* last_gpu_ = nullptr;
  std::map<std::string, NodeSummary> nodes_;
  std::map<WorkloadKey, WorkloadSummary> workloads_;
  std::map<RunSeries::Key, ServerSummary> servers_;
  std::uint64_t workload_samples_left_out_ = 0;
  std::map<std::string, std::string> source_problems_;
};

}  // namespace gpusol
