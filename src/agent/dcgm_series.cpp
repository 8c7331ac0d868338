#include "agent/dcgm_series.hpp"

#include <fmt/format.h>

#include "sources/dcgm/fields.hpp"
#include "sources/live/nvidia/kernel_module.hpp"
#include "views/prometheus/frame_series.hpp"

namespace gpusol {
namespace {

using prometheus::LabelSet;

constexpr auto gauge_ids = std::to_array(
    {100, 101, 140, 150, 155, 203, 204, 206, 207, 251, 252, 253, 395, 1001, 1004, 1005, 1009, 1010});
constexpr auto counter_ids = std::to_array({156, 202, 393, 394, 449});

// As in the exporter, a shared device has its whole value once for each pod or job.
std::vector<LabelSet> with_holders(const LabelSet& device, const Frame& frame, const Gpu& gpu,
                                   std::optional<int> instance_id) {
  std::vector<LabelSet> all;
  for (const Workload& workload : frame.workloads) {
    const auto is_here = [&](const GpuUse& use) {
      return use.id == gpu.id && use.instance_id == instance_id;
    };
    const auto pod = prometheus::pod_of(workload);
    const auto job = prometheus::slurm_job_of(workload);
    if ((pod.empty() && job.empty()) || std::ranges::none_of(frame.processes, [&](const Process& process) {
          return process.workload == workload.id && std::ranges::any_of(process.gpus, is_here);
        }))
      continue;
    all.push_back(device.with("container", workload.container)
                      .with("namespace", workload.name_space)
                      .with("pod", pod)
                      .with("hpc_job", job));
  }
  return all.empty() ? std::vector{device} : all;
}

void add_device(prometheus::Exposition& out, const Gpu& gpu, const Device& device, const LabelSet& labels) {
  const auto reading_of = [&](const GpuMetric& metric) {
    return (is_per_slice(metric) ? device : gpu).readings.*metric.field;
  };
  for (const DcgmField& field : dcgm_fields()) {
    const bool is_counter = std::ranges::contains(counter_ids, field.id);
    if (!is_counter && !std::ranges::contains(gauge_ids, field.id)) continue;
    const GpuMetric& metric = gpu_metrics.at(gpu_metric_index(field.field));
    const Reading value = reading_of(metric).times(1 / field.scale);
    const bool is_whole = !field.name.ends_with("_ACTIVE") && metric.unit != Unit::Watts;
    out.add(fmt::format("DCGM_FI_{}", field.name), metric.help, labels,
            value && is_whole ? std::round(*value) : value, is_counter);
  }
  const Reading xid = gpu.readings.last_xid == Missing::NoneSeen ? 0.0 : gpu.readings.last_xid;
  out.add("DCGM_FI_DEV_XID_ERRORS", "The latest Xid error, or 0 if none has been seen.",
          labels.with("err_code", fmt::to_string(xid.value_or(0))), xid);
}

}  // namespace

void add_dcgm_series(prometheus::Exposition& out, const Frame& frame, const std::string& procfs) {
  // The exporter has changed the case of its label for the host.
  const LabelSet node = LabelSet{}
                            .with("Hostname", frame.node)
                            .with("hostname", frame.node)
                            .with("DCGM_FI_DRIVER_VERSION", nvidia::kernel_module(procfs).version);
  for (const Gpu& gpu : frame.gpus) {
    if (gpu.is_amd()) continue;
    const std::string index = gpu.index ? std::to_string(*gpu.index) : "";
    const LabelSet card = node.with("gpu", index)
                              .with("UUID", gpu.id)
                              .with("pci_bus_id", gpu.pci_address)
                              .with("device", gpu.index ? "nvidia" + index : "")
                              .with("modelName", gpu.name);
    if (gpu.slices.empty()) {
      for (const LabelSet& labels : with_holders(card, frame, gpu, std::nullopt))
        add_device(out, gpu, gpu, labels);
    }
    for (const Slice& slice : gpu.slices) {
      const LabelSet own = card.with("GPU_I_PROFILE", slice.name.substr(slice.name.rfind(' ') + 1))
                               .with("GPU_I_ID", std::to_string(slice.instance_id));
      for (const LabelSet& labels : with_holders(own, frame, gpu, slice.instance_id))
        add_device(out, gpu, slice, labels);
    }
  }
}

}  // namespace gpusol
