#include "analysis/findings/rules.hpp"

namespace gpusol::rules {

Verdict no_tensor_cores(const LoadInput& load) {
  const Reading plain = load.mean(signal::PlainPipe);
  const Reading tensor = load.mean(signal::Tensor);
  if (!plain || !tensor)
    return cannot_tell("it needs the counter of the tensor cores, and that of FP32 or FP16");
  if (*plain < load.limits.plain_pipe_pct || *tensor >= 1) return clear;
  // Tensor cores are at least four times as fast, if the work is matrix products at all.
  constexpr double saved_share = 0.75;
  return Finding{
      .summary = fmt::format(
          "Plain FP32 or FP16 arithmetic is at {} of its peak, while the much faster tensor cores are idle.",
          percent(plain)),
      .advice =
          "If the work is matrix products or convolutions, use mixed precision (torch.autocast with "
          "bfloat16) or TF32 (torch.set_float32_matmul_precision(\"high\")), and sizes that are multiples of "
          "8.",
      .evidence = {{"fp_pipe_pct", plain}, {"tensor_pct", tensor}},
      .lost_s = load.stats.covered.count() * *plain / 100 * saved_share};
}

}  // namespace gpusol::rules
