#include "analysis/report/run_summary.hpp"

#include "analysis/series/usual_order.hpp"
#include "model/absolute.hpp"
#include "model/period.hpp"
#include "model/rate.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

// A log fills few of the fields. Unrolled, each of the others costs one comparison.
template <const auto& Metrics>
void add_readings(auto& distributions, const auto& readings, Seconds weight, const SubjectRollups* rollups) {
  if (rollups != nullptr) {
    for (std::size_t i = 0; i < Metrics.size(); ++i) {
      if (rollups->columns[i].empty())
        distributions[i].add(readings.*Metrics[i].field, weight);
      else
        distributions[i].add(rollups->columns[i]);
    }
    return;
  }
#pragma GCC unroll 128
  for (std::size_t i = 0; i < Metrics.size(); ++i) {
    if (const Reading reading = readings.*Metrics[i].field; reading != Reading{})
      distributions[i].add(reading, weight);
  }
}

void add_device(DeviceSummary& summary, const Device& device, Seconds interval, const Frame& frame) {
  const auto& readings = device.readings;
  if (summary.samples++ == 0) summary.id = device.id;
  if (summary.name.empty() && !device.name.empty()) summary.name = device.name;
  if (device.sol_source != SolSource::None) summary.sol_source = device.sol_source;
  if (readings.compute_sol_pct && compute_is_lower_bound(readings)) summary.compute_lower_bound = true;
  summary.covered += interval;
  add_readings<gpu_metrics>(summary.metrics, readings, interval,
                            find_rollups(frame, Subject::Gpu, device.id));
  if (const auto waterfall = waterfall_of(readings, device.name)) summary.waterfall.add(*waterfall, interval);
}

void add_states(GpuSummary& summary, const SubjectRollups& rollups) {
  const auto column = [&](std::string_view key) {
    return rollups.columns.at(find_period_column(Subject::Gpu, key).value_or(0));
  };
  const auto time_in = [&](std::string_view key) {
    return column(key).covered() * column(key).mean().value_or(0) / 100;
  };
  summary.lost += time_in("lost_pct");
  summary.stalled +=
      std::max(Seconds{}, column("up_pct").covered() - time_in("up_pct") - time_in("lost_pct"));
  summary.throttle_known += column(throttle_share_key(named_throttle_bits.front())).covered();
  for (const auto bit : named_throttle_bits) {
    if (const Seconds time = time_in(throttle_share_key(bit)); time > Seconds::zero())
      summary.throttled[bit] += time;
  }
}

void add_states(GpuSummary& summary, const Gpu& gpu) {
  if (gpu.state == GpuState::Lost) summary.lost += gpu.interval;
  if (gpu.state == GpuState::Stalled) summary.stalled += gpu.interval;
  if (!gpu.readings.throttle) return;
  summary.throttle_known += gpu.interval;
  for (auto mask = static_cast<std::uint64_t>(*gpu.readings.throttle); mask != 0; mask &= mask - 1) {
    summary.throttled[mask & -mask] += gpu.interval;
  }
}

void add_energy(GpuSummary& summary, Reading total) {
  if (!total) return;
  if (const Reading used = growth(summary.last_energy_total_j, total)) {
    summary.energy_j = summary.energy_j.value_or(0) + *used;
  }
  summary.last_energy_total_j = total;
}

// The next GPU's bins are found through its sums, which the call before this one has loaded.
void prefetch_metrics(const GpuSummary& next) {
  for (const Distribution& metric : next.metrics) metric.prefetch_bin();
  prefetch_successors(next, [](const GpuSummary& later) {
    for (const Distribution& metric : later.metrics) metric.prefetch_sums();
  });
}

}  // namespace

ServerReadings ServerSummary::means() const {
  ServerReadings readings;
  for (std::size_t row = 0; row < metrics.size(); ++row)
    readings.*server_metrics.at(row).field = metrics.at(row).rollup().mean();
  return readings;
}

void RunSummary::add(const Frame& frame) {
  clock_ = frame.clock;
  if (!frame.rollups.empty()) longest_period_ = std::max(longest_period_, frame.interval);
  series_.add(frame);
  ledger_.add(frame);
  from_ = std::min(from_, frame.time);
  to_ = std::max(to_, frame.time);
  for (const auto& gpu : frame.gpus) add_gpu(frame, gpu);
  for (const auto& workload : frame.workloads) add_workload(frame, workload);
  for (const auto& server : frame.servers) {
    if (!series_.has_server({frame.node, server.id})) continue;
    ServerSummary& summary = servers_[{frame.node, server.id}];
    ++summary.samples;
    add_readings<server_metrics>(summary.metrics, server.readings, frame.interval,
                                 find_rollups(frame, Subject::Server, server.id));
  }
  if (std::ranges::any_of(host_metrics, [&](const auto& metric) { return bool{frame.host.*metric.field}; })) {
    NodeSummary& node = nodes_[frame.node];
    ++node.samples;
    add_readings<host_metrics>(node.metrics, frame.host, frame.interval,
                               find_rollups(frame, Subject::Host, ""));
  }
  for (const auto& source : frame.sources) {
    if (source.is_fault()) source_problems_[source.name] = source.detail;
  }
}

void RunSummary::add_gpu(const Frame& frame, const Gpu& gpu) {
  GpuSummary& summary = next_in_usual_order(last_gpu_, gpu.id, [&]() -> auto& { return gpus_[gpu.id]; });
  if (series_.has_several_nodes() && summary.successor != nullptr) prefetch_metrics(*summary.successor);
  if (summary.node.empty() && !frame.node.empty()) summary.node = frame.node;
  if (!summary.index) summary.index = gpu.index;
  add_device(summary, gpu, gpu.interval, frame);
  if (const SubjectRollups* rollups = find_rollups(frame, Subject::Gpu, gpu.id)) {
    add_states(summary, *rollups);
  } else {
    add_states(summary, gpu);
  }
  if (gpu.readings.estimated_tflops.value_or(0) > 0) {
    if (const auto precision = estimate_flops(gpu).precision; !precision.empty())
      summary.assumed_precisions.insert(precision);
  }
  // What it used in a gap belongs to no sample.
  if (frame.time - std::exchange(summary.last_at, frame.time) > 5 * gpu.interval)
    summary.last_energy_total_j = {};
  add_energy(summary, gpu.readings.energy_total_j);
  for (const auto& slice : gpu.slices)
    add_device(summary.slices[slice.instance_id], slice, gpu.interval, frame);
}

void RunSummary::add_workload(const Frame& frame, const Workload& workload) {
  const WorkloadKey key{frame.node, workload.id};
  const auto known = workloads_.find(key);
  if (known == workloads_.end() && workloads_.size() >= max_workloads) {
    ++workload_samples_left_out_;
    return;
  }
  WorkloadSummary& summary = known != workloads_.end() ? known->second : workloads_[key];
  if (summary.samples++ == 0) summary.identity = workload;
  summary.span.add({frame.time - to_duration(frame.interval), frame.time});
  for (const auto& gpu : workload.gpus) {
    if (!std::ranges::contains(summary.identity.gpus, gpu)) summary.identity.gpus.push_back(gpu);
  }
  add_readings<workload_metrics>(summary.metrics, workload.readings, frame.interval,
                                 find_rollups(frame, Subject::Workload, workload.id));
}

std::vector<const GpuSummary*> RunSummary::gpus() const {
  std::vector<const GpuSummary*> sorted;
  sorted.reserve(gpus_.size());
  const auto own = series_.jobs().empty() ? std::vector<const GpuSeries*>{} : series_.subjects();
  for (const auto& [id, gpu] : gpus_) {
    if (series_.jobs().empty() || std::ranges::contains(own, id, &GpuSeries::card)) sorted.push_back(&gpu);
  }
  std::ranges::sort(sorted, {},
                    [](const GpuSummary* gpu) { return std::tie(gpu->node, gpu->index, gpu->id); });
  return sorted;
}

}  // namespace gpusol
