#include "sources/live/nvidia/nvidia_source.hpp"

#include "sources/live/nvidia/worker.hpp"

namespace gpusol::nvidia {

NvidiaSource::NvidiaSource(const Options& options)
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
             .arguments = {options.nvml, options.procfs, router_.uses_gpm() ? "gpm" : "none"}}} {}

bool is_installed(const std::string& sysfs) {
  const std::string bus = sysfs + "/bus/pci/devices/";
  return std::ranges::any_of(list_directory(bus), [&](const std::string& device) {
    const auto starts = [&](const char* file, std::string_view start) {
      return read_file(bus + device + file).value_or("").starts_with(start);
    };
    return starts("/vendor", "0x10de") && starts("/class", "0x03");
  });
}

}  // namespace gpusol::nvidia
