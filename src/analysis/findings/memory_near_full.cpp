#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict memory_near_full(const LoadInput& load) {
  const Reading peak = load.stats.signals[signal::MemoryUsed].max();
  if (!peak || !load.gpu.memory_total_bytes)
    return cannot_tell("the memory's use and size were not both read");
  // Frameworks and servers take nearly all of it at once and keep it. Only a use that moves can overrun.
  const double moves = std::round(load.stats.total(signal::NearFull));
  const Seconds near_full = load.stats.signals[signal::NearFull].covered();
  if (load.gpu.runs_server || moves < 3 || near_full / moves > std::chrono::minutes{10}) return clear;
  return Finding{
      .summary = fmt::format("GPU memory reached {} of {}, and its use is still changing.", byte_size(peak),
                             byte_size(load.gpu.memory_total_bytes)),
      .advice =
          "One larger batch could end the job. Lower the batch size or the longest sequence, checkpoint "
          "activations, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
      .evidence = {{"peak_bytes", peak}, {"total_bytes", load.gpu.memory_total_bytes}, {"changes", moves}}};
}

}  // namespace gpusol::rules
