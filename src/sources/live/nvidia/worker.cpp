#include "sources/live/nvidia/worker.hpp"

#include "sources/live/nvidia/gpu_reader.hpp"

namespace gpusol::nvidia {
namespace {

Result<unsigned> count_gpus(const Nvml& nvml) {
  unsigned count = 0;
  if (const auto code = nvml.count(&count); code != NVML_SUCCESS) {
    return failure("NVML cannot count the GPUs (error {}). Look at `nvidia-smi` and `dmesg`",
                   static_cast<int>(code));
  }
  if (count > max_gpus)
    return failure("The NVIDIA driver shows {} GPUs, and gpusol reads {} at most. Look at `nvidia-smi`",
                   count, max_gpus);
  if (count == 0) return failure("The NVIDIA driver shows no GPU. In a container or a job, ask for one");
  return count;
}

void serve_nvml(std::span<const std::string> arguments, Channel parent) {
  const auto nvml = start_nvml(arguments[0], arguments[1]);
  serve_gpus(
      nvml.and_then(count_gpus),
      [&](int index) { return std::make_unique<GpuReader>(*nvml, index, arguments[2] == "gpm"); }, parent);
}

}  // namespace

const WorkerEntry nvml_worker{"--nvml-worker", 3, serve_nvml};

}  // namespace gpusol::nvidia
