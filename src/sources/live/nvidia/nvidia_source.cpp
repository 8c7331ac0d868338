#include "sources/live/nvidia/nvidia_source.hpp"

#include "sources/live/nvidia/worker.hpp"

namespace gpusol::nvidia {

NvidiaSource::NvidiaSource(const Options& options, const std::string& sysfs)
    : router_{options},
      nvml_{{.vendor = "nvidia",
             .source = "nvml",
             .title = "The NVIDIA library",
             .when_silent =
                 "The NVIDIA driver has not answered yet. It starts slowly without persistence mode "
                 "(nvidia-smi -pm 1), and --driver-timeout waits longer. If it never does, look at `dmesg`",
             .when_refused = "Access to every NVIDIA GPU is denied. In a container or a job, ask for one; "
                             "else check /dev/nvidia*",
             .worker = &nvml_worker,
             .arguments = {options.nvml, options.procfs, router_.uses_gpm() ? "gpm" : "none"}}},
      sleep_{sysfs},
      keeps_gpus_awake_{options.keeps_gpus_awake} {}

bool NvidiaSource::rest_if_needed() {
  std::optional<Missing> reason;
  if (!keeps_gpus_awake_) reason = sleep_.reason_to_keep_away();
  if (is_released_) reason = Missing::InUse;
  if (reason) nvml_.rest(*reason, sleep_.addresses());
  return reason.has_value();
}

void NvidiaSource::connect(Deadline deadline) {
  if (!rest_if_needed()) nvml_.connect(deadline);
}

void NvidiaSource::release_driver(bool is_released) {
  is_released_ = is_released;
  if (is_released) rest_if_needed();
}

void NvidiaSource::request() {
  if (!rest_if_needed() && nvml_.is_resting()) nvml_.connect(steady_now() + std::chrono::seconds{3});
  // A route that is asked for no GPU ends its worker.
  if (nvml_.request() || nvml_.is_resting()) router_.request();
}

void NvidiaSource::collect(Deadline deadline, Frame& frame) {
  nvml_.collect(deadline, frame);
  router_.collect(deadline);
  if (!nvml_.is_resting()) sleep_.observe(frame);
}

}  // namespace gpusol::nvidia
