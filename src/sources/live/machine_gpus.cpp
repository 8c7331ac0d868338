#include "sources/live/machine_gpus.hpp"

#include <ranges>

#include "sources/live/amd/amd_source.hpp"
#include "sources/live/host/pid_check.hpp"
#include "sources/live/nvidia/kernel_module.hpp"

namespace gpusol {

MachineGpus::MachineGpus(const LiveOptions& options)
    : nvidia_{options.nvidia},
      kernel_log_{options.roots.kernel_log},
      amd_{amd::open_source(options.roots)},
      is_amd_only_{amd_ && !nvidia::is_installed(options.roots.sysfs)},
      pids_are_local_{driver_pids_are_local(
          options.roots.procfs, !amd_ && nvidia::kernel_module(options.roots.procfs).translates_pids)} {}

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
  kernel_log_.add_to(frame);
  if (!amd_) return;
  if (is_amd_only_ && frame.gpus.empty()) frame.sources.front().replaced = true;
  amd_->collect(deadline, frame);
  for (Gpu& gpu : frame.gpus | std::views::filter(&Gpu::is_amd))
    gpu.counter_problem =
        "On AMD, Compute SOL and the other counters need ROCm's profiler, which gpusol does not use";
}

}  // namespace gpusol
