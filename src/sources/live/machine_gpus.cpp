#include "sources/live/machine_gpus.hpp"

#include <ranges>

#include "model/metric.hpp"
#include "sources/live/amd/amd_source.hpp"
#include "sources/live/host/pid_check.hpp"
#include "sources/live/jetson/board.hpp"
#include "sources/live/jetson/jetson_source.hpp"
#include "sources/live/nvidia/kernel_module.hpp"
#include "sources/live/nvidia/rights.hpp"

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

// WSL2 has one device for all GPUs, so a process's GPU is known only where there is just one.
void add_wsl2_processes(DeviceHolders& holders, Frame& frame) {
  if (frame.gpus.empty()) return;
  for (const int pid : holders.find_users()) {
    if (std::ranges::contains(frame.processes, pid, &Process::pid)) continue;
    Process& process = frame.processes.emplace_back(pid);
    if (frame.gpus.size() == 1)
      process.gpus.emplace_back(frame.gpus.front().id, Missing::NotSupported, Missing::NotSupported);
  }
}

}  // namespace

MachineGpus::MachineGpus(const LiveOptions& options)
    : nvidia_{options.nvidia, options.roots.sysfs},
      kernel_log_{options.roots.kernel_log},
      jetson_{nvidia_.is_installed() ? std::nullopt : jetson::open_source(options.roots)},
      thor_clock_folder_{real_path(options.roots.sysfs + "/class/devfreq/gpu-gpc-0")},
      amd_{amd::open_source(options.roots)},
      is_amd_only_{amd_ && !jetson_ && !nvidia_.is_installed()},
      pids_are_local_{driver_pids_are_local(
          options.roots.procfs, !amd_ && nvidia::kernel_module(options.roots.procfs).translates_pids)},
      may_miss_processes_{is_in_pid_namespace(options.roots.procfs)} {
  if (nvidia::is_wsl2(options.roots.procfs)) wsl2_holders_ = {options.roots.procfs, {"/dev/dxg"}};
}

void MachineGpus::connect(Deadline deadline) {
  if (amd_) amd_->connect(deadline);
  if (jetson_) {
    jetson_->connect(deadline);
  } else {
    nvidia_.connect(deadline);
  }
}

void MachineGpus::request() {
  if (jetson_) {
    jetson_->request();
  } else {
    nvidia_.request();
  }
  if (amd_) amd_->request();
}

void MachineGpus::collect_from_nvml(Deadline deadline, Frame& frame) {
  nvidia_.collect(deadline, frame);
  if (wsl2_holders_) add_wsl2_processes(*wsl2_holders_, frame);
  if (may_miss_processes_) mark_unseen_processes(frame);
  kernel_log_.add_to(frame);
  for (Gpu& gpu : frame.gpus) {
    if (gpu.memory_shared && gpu.state == GpuState::Ok && !thor_clock_folder_.empty())
      jetson::add_clocks(thor_clock_folder_, gpu.readings);
  }
}

void MachineGpus::collect(Deadline deadline, Frame& frame) {
  if (jetson_) {
    jetson_->collect(deadline, frame);
    for (Gpu& gpu : frame.gpus)
      gpu.counter_problem = "On a Jetson, only a profiler can read Compute SOL. Memory SOL needs root";
  } else {
    collect_from_nvml(deadline, frame);
  }
  if (!amd_) return;
  if (is_amd_only_ && frame.gpus.empty()) frame.sources.front().replaced = true;
  amd_->collect(deadline, frame);
  for (Gpu& gpu : frame.gpus | std::views::filter(&Gpu::is_amd))
    gpu.counter_problem =
        "On AMD, Compute SOL and the other counters need ROCm's profiler, which gpusol does not use";
}

}  // namespace gpusol
