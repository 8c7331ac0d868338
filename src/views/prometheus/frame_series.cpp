#include "views/prometheus/frame_series.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "analysis/usage/frame_usage.hpp"
#include "model/period.hpp"
#include "model/sol.hpp"
#include "model/throttle.hpp"

namespace gpusol::prometheus {
namespace {

Reading flag(bool holds) { return holds ? 1.0 : 0.0; }

// A device's own series have no workload's labels, which would break each counter at every new job.
LabelSet with_device(const LabelSet& labels, const Gpu& gpu, const Slice* slice = nullptr) {
  return labels.with("gpu", gpu.index ? std::to_string(*gpu.index) : "")
      .with("uuid", gpu.id)
      .with("slice", slice != nullptr ? std::to_string(slice->instance_id) : "");
}

LabelSet with_device(const LabelSet& labels, const Frame& frame, std::string_view id) {
  for (const Gpu& gpu : frame.gpus) {
    const auto slice = std::ranges::find(gpu.slices, id, &Slice::id);
    if (gpu.has(id)) return with_device(labels, gpu, slice != gpu.slices.end() ? &*slice : nullptr);
  }
  return labels.with("uuid", id);
}

LabelSet with_workload(const LabelSet& labels, const Frame& frame, std::string_view id) {
  const auto found = std::ranges::find(frame.workloads, id, &Workload::id);
  if (found == frame.workloads.end()) return labels.with("workload", id);
  std::string_view container = found->container;
  if (id.starts_with("container/")) container = id.substr(id.find('/') + 1);
  return labels.with("workload", id)
      .with("user", found->user)
      .with("namespace", found->name_space)
      .with("pod", pod_of(*found))
      .with("container", container)
      .with("slurm_job", slurm_job_of(*found));
}

void add_device(Exposition& out, const std::string& prefix, const Device& device, const LabelSet& labels,
                const UtilizationTotals& utilization) {
  out.add_all(prefix, gpu_metrics, device.readings, labels);
  out.add(prefix + "_info", "Always 1. The labels say what it is, and by which route its counters are read.",
          labels.with("name", device.name).with("sol_source", name_of(device.sol_source)), 1.0);
  if (device.readings.compute_sol_pct)
    out.add(prefix + "_sol_compute_lower_bound", "1 if a pipe that could be busier was not read.", labels,
            flag(compute_is_lower_bound(device.readings)));
  const UtilizationTotals::Totals& totals = utilization.totals(device);
  out.add(prefix + "_up_seconds_total", "Time in which it answered.", labels, totals.up.count());
  for (const auto [figure, used, measured] :
       std::views::zip(UtilizationTotals::figures, totals.used, totals.measured)) {
    if (measured <= Seconds::zero()) continue;
    out.add(fmt::format("{}_{}_seconds_total", prefix, figure.name), "The ratio's integral over time.",
            labels, used.count());
    out.add(fmt::format("{}_{}_measured_seconds_total", prefix, figure.name),
            "Time in which the ratio was read.", labels, measured.count());
  }
}

// A series that begins with its first error shows no increase, so the sum is there from the start.
void add_xids(Exposition& out, const Gpu& gpu, const LabelSet& labels, const UtilizationTotals& utilization) {
  double sum = 0;
  for (const auto& [number, count] : utilization.totals(gpu).xids) {
    out.add("gpusol_xid_errors_total", "Xid errors of that number.", labels.with("xid", number), count);
    sum += count;
  }
  if (sum > 0 || gpu.readings.last_xid == Missing::NoneSeen)
    out.add("gpusol_gpu_xid_errors_total", "Xid errors of any number.", labels, sum);
}

void add_gpu(Exposition& out, const Gpu& gpu, const LabelSet& node, const UtilizationTotals& utilization) {
  const LabelSet labels = with_device(node, gpu);
  add_device(out, "gpusol_gpu", gpu, labels, utilization);
  out.add("gpusol_gpu_up", "0 if the GPU is lost, or its driver does not answer.", labels,
          flag(gpu.state == GpuState::Ok));
  add_xids(out, gpu, labels, utilization);
  if (const Reading mask = gpu.readings.throttle) {
    for (const auto bit : named_throttle_bits) {
      out.add("gpusol_gpu_throttled", "1 while that reason lowers the clock.",
              labels.with("reason", throttle_name(bit)),
              flag((static_cast<std::uint64_t>(*mask) & bit) != 0));
    }
  }
  for (const Slice& slice : gpu.slices)
    add_device(out, "gpusol_slice", slice, with_device(node, gpu, &slice), utilization);
}

void add_allocations(Exposition& out, const Frame& frame, const LabelSet& node) {
  struct Share {
    Reading busy_pct = 0.0, compute_pct = 0.0, memory_pct = 0.0, memory_bytes = 0.0;
    const Device* device = nullptr;
  };
  std::map<std::string, std::map<std::string, Share>> devices;
  for (const FrameUsage& usage : usage_by(Grouping::Process, frame)) {
    const Gpu& gpu = **usage.gpus.begin();
    Share& share = devices[usage.instance_id ? slice_id(gpu.id, *usage.instance_id) : gpu.id]
                          [usage.processes.front()->workload];
    const auto slice = std::ranges::find(gpu.slices, usage.instance_id, &Slice::instance_id);
    const Device* whole = gpu.slices.empty() && !usage.instance_id ? &gpu : nullptr;
    share = {share.busy_pct + usage.busy_pct, share.compute_pct + usage.compute_sol_pct,
             share.memory_pct + usage.memory_sol_pct, share.memory_bytes + usage.gpu_memory_bytes,
             slice != gpu.slices.end() ? &*slice : whole};
  }
  // A scheduler may have given a GPU to a workload that has no process on it.
  for (const Workload& workload : frame.workloads) {
    for (const Gpu& gpu : frame.gpus) {
      if (!gpu.slices.empty() || !std::ranges::contains(workload.gpus, gpu.id)) continue;
      const Reading none = Missing::NotSeparable;
      devices[gpu.id].try_emplace(workload.id, none, none, none, none, &gpu);
    }
  }
  for (const auto& [device, shares] : devices) {
    for (const auto& [workload, share] : shares) {
      const LabelSet labels = with_device(with_workload(node, frame, workload), frame, device);
      const auto add = [&](std::string_view key, std::string_view help, Reading value) {
        out.add_keyed("gpusol_workload_gpu", key, help, labels, value);
      };
      constexpr std::string_view part =
          "The workload's part of the device's figure. On a shared device it is an estimate, by busy time.";
      add("allocated_pct", "1 for a device that the workload has to itself, and 1/N for one that N share.",
          100 / static_cast<double>(shares.size()));
      // Where its processes cannot be told apart, all of the device is still its only workload's.
      const auto or_all = [&](Reading sum, GpuField field) {
        return shares.size() == 1 && share.device != nullptr && sum != Missing::NotVisible
                   ? sum.or_else(share.device->readings.*field)
                   : sum;
      };
      add("busy_pct", part, or_all(share.busy_pct, &GpuReadings::busy_pct));
      add("sol_compute_pct", part, or_all(share.compute_pct, &GpuReadings::compute_sol_pct));
      add("sol_memory_pct", part, or_all(share.memory_pct, &GpuReadings::memory_sol_pct));
      add("memory_used_bytes", "Memory that the workload holds on the device.", share.memory_bytes);
    }
  }
}

void add_server(Exposition& out, const Server& server, const LabelSet& labels,
                std::span<const ServerCeiling> ceilings) {
  out.add("gpusol_server_up", "0 if its metrics cannot be read.", labels, flag(server.problem.empty()));
  out.add_all("gpusol_server", server_metrics, server.readings, labels);
  const auto ceiling = std::ranges::find(ceilings, server.id, &ServerCeiling::server);
  if (ceiling == ceilings.end() || !server.problem.empty()) return;
  out.add_keyed("gpusol_server", "mfu_pct", "The arithmetic that its tokens need, as a share of the peak.",
                labels, ceiling->mfu_pct);
  out.add_keyed("gpusol_server", "mbu_pct",
                "The memory traffic that its tokens need, as a share of the peak.", labels, ceiling->mbu_pct);
  for (const auto& [batch, levels] :
       {std::pair{"observed", &ceiling->at_concurrency}, {"full", &ceiling->at_full_batch}}) {
    if (!*levels) continue;
    for (const auto& [level, estimate] :
         {std::pair{"attainable", &(*levels)->attainable}, {"typical", &(*levels)->typical}}) {
      out.add("gpusol_server_ceiling_tokens_per_second", "An estimate of the output that it could reach.",
              labels.with("batch", batch).with("level", level), estimate->output_tokens_per_s);
    }
  }
}

void add_health(Exposition& out, const Frame& frame, const LabelSet& node, std::span<const Fault> faults) {
  const auto level = [](HealthStatus status) { return static_cast<double>(std::to_underlying(status)); };
  out.add("gpusol_health_status", "The gravest of the node and its GPUs: 0 pass, 1 warn, 2 fail.", node,
          level(health_status_of(faults)));
  for (const Gpu& gpu : frame.gpus)
    out.add("gpusol_gpu_health_status", "0 pass, 1 warn, 2 fail.", with_device(node, gpu),
            level(health_status_of(worst_fault(faults, gpu.id))));
  for (const Fault& fault : faults) {
    out.add("gpusol_health_fault", "1 while the fault stands.",
            with_device(node, frame, fault.gpu)
                .with("check", fault.id)
                .with("status", name_of(fault.status))
                .with("cause", fault.cause)
                .with("xid", fault.xid != 0 ? std::to_string(fault.xid) : ""),
            1.0);
  }
}

}  // namespace

void add_frame_series(Exposition& out, const Frame& frame, const UtilizationTotals& utilization,
                      const Assessment& assessment) {
  const LabelSet node = LabelSet{}.with("node", frame.node);
  for (const Gpu& gpu : frame.gpus) add_gpu(out, gpu, node, utilization);
  out.add_all("gpusol_host", host_metrics, frame.host, node);
  for (const Workload& workload : frame.workloads)
    out.add_all("gpusol_workload", workload_metrics, workload.readings,
                with_workload(node, frame, workload.id));
  add_allocations(out, frame, node);
  for (const Server& server : frame.servers) {
    add_server(out, server,
               with_workload(node, frame, server.workload)
                   .with("server", server.id)
                   .with("engine", server.engine)
                   .with("model", server.model_name),
               assessment.ceilings);
  }
  add_health(out, frame, node, assessment.faults);
  for (const Finding& finding : assessment.findings) {
    const LabelSet labels = node.with("finding", finding.id)
                                .with("severity", severity_names.at(std::to_underlying(finding.severity)))
                                .with("sure", finding.sure ? "true" : "false")
                                .with("cause", finding.cause)
                                .with("server", finding.server);
    constexpr std::string_view help = "1 while the finding holds over the last minute.";
    for (const std::string& gpu : finding.gpus)
      out.add("gpusol_finding", help, with_device(labels, frame, gpu), 1.0);
    if (finding.gpus.empty()) out.add("gpusol_finding", help, labels, 1.0);
  }
  for (const SourceStatus& source : frame.sources)
    out.add("gpusol_source_up", "0 if a source of figures has a fault. `gpusol status` gives the cause.",
            node.with("source", source.name), flag(!source.is_fault()));
}

}  // namespace gpusol::prometheus
