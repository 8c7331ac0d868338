#include "sources/live/machine_gpus.hpp"

#include <ranges>

#include "model/metric.hpp"
#include "sources/live/amd/amd_source.hpp"
#include "sources/live/host/pid_check.hpp"
#include "sources/live/nvidia/kernel_module.hpp"

namespace gpusol {

namespace {

// Memory that no listed process holds is that of one that cannot be seen. A GPU's work is then not known to
// be that of the listed ones, unless the driver says so.
void mark_unseen_processes(Frame& frame) {
  for (const Gpu& gpu : frame.gpus) {
    auto uses = frame.processes | std::views::transform(&Process::gpus) | std::views::join |
                std::views::filter([&](const GpuUse& use) { return use.id == gpu.id && !use.instance_id; });
    Reading unlisted_bytes = gpu.readings.memory_used_bytes;
    for (const GpuUse& use : uses) unlisted_bytes = unlisted_bytes - use.memory_bytes;
    if (unlisted_bytes.value_or(0) < gibibyte) continue;
    for (GpuUse& use : uses) {
      if (!use.busy_pct) use.busy_pct = Missing::NotVisible;
    }
  }
}

}  // namespace

MachineGpus::MachineGpus(const LiveOptions& options)
    : nvidia_{options.nvidia, options.roots.sysfs},
      kernel_log_{options.roots.kernel_log},
      amd_{amd::open_source(options.roots)},
      is_amd_only_{amd_ && !nvidia_.is_installed()},
      pids_are_local_{driver_pids_are_local(
          options.roots.procfs, !amd_ && nvidia::kernel_module(options.roots.procfs).translates_pids)},
      may_miss_processes_{is_in_pid_namespace(options.roots.procfs)} {}

void MachineGpus::connect(Deadline deadline) {
  if (amd_) amd_->connect(deadline);
  nvidia_.connect(deadline);
}

void MachineGpus::request() {
  nvidia_.request();
  if (amd_) amd_->request();
}

void MachineGpus::collect(Deadline deadline, Frame& frame) {
  nvidia_.collect(deadline, frame);
  if (may_miss_processes_) mark_unseen_processes(frame);
  kernel_log_.add_to(frame);
  if (!amd_) return;
  if (is_amd_only_ && frame.gpus.empty()) frame.sources.front().replaced = true;
  amd_->collect(deadline, frame);
  for (Gpu& gpu : frame.gpus | std::views::filter(&Gpu::is_amd))
    gpu.counter_problem =
        "On AMD, Compute SOL and the other counters need ROCm's profiler, which gpusol does not use";
}

}  // namespace gpusol
