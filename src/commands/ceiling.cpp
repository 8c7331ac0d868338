#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "base/suggestion.hpp"
#include "commands/commands.hpp"
#include "views/json/ceiling.hpp"
#include "views/text/ceiling.hpp"

namespace gpusol {
namespace {

std::string without_brand(std::string_view name) {
  const std::string bare = bare_name(name);
  std::string_view rest = bare;
  for (const auto* brand : {"nvidia", "geforce", "tesla", "amd", "instinct"}) take_prefix(rest, brand);
  // The driver's name for this one does not say what everyone calls it.
  return rest == "h100sxm" || rest == "h100sxm5" ? "h10080gbhbm3" : std::string{rest};
}

CommandResult<std::string> whole_gpu_name(const std::string& given, const OwnGpus& own) {
  auto names = own | std::views::keys | std::ranges::to<std::vector>();
  for (const Peaks& peaks : known_gpus()) names.emplace_back(peaks.name);
  const auto found = std::ranges::find(names, without_brand(given), without_brand);
  if (found != names.end()) return *found;
  const std::string likely = suggestion(without_brand(given), names);
  return fail(ExitCode::BadInput,
              "--gpu {}: there is no such GPU in gpusol's table.{} Describe any other with --peaks", given,
              likely.empty()
                  ? fmt::format(" It has {}.", fmt::join(names | std::views::transform(short_gpu_name), ", "))
                  : likely);
}

}  // namespace

CommandResult<> run_ceiling(const Request& request, const Log& /*log*/) {
  const CeilingOptions& asked = request.ceiling;
  const auto gpu = whole_gpu_name(asked.gpu, request.thresholds.own_gpus);
  if (!gpu) return std::unexpected{gpu.error()};
  const auto [name, model] = request.model.value_or(NamedModel{});
  Deployment deployment = asked.deployment;
  deployment.gpu = *find_datasheet(*gpu, request.thresholds.own_gpus);
  deployment.model = model;
  deployment.model.kv = asked.kv.value_or(model.kv);

  JsonWriter json;
  const auto print = [&](const auto& estimate) {
    return print_result(request.format == Format::Json
                            ? std::string{ceiling_json(json, estimate, asked.explains)}
                            : ceiling_text(estimate, asked.explains));
  };
  if (asked.training_tokens_per_s) {
    const TrainingEstimate estimate{name, *gpu, deployment, *request.job.sequence_length,
                                    *asked.training_tokens_per_s};
    const double fastest_pct = 100 * std::max(1.0, deployment.gpu.fp8_tflops / deployment.gpu.bf16_tflops);
    if (estimate.mfu_pct() <= fastest_pct) return print(estimate);
    return fail(ExitCode::BadInput,
                "that would be an MFU of {}, which {} × {} cannot reach. Give the tokens a second of the "
                "GPUs that --gpus counts",
                percent(estimate.mfu_pct()), deployment.gpus, *gpu);
  }
  return with_exit_code(ExitCode::BadInput, estimate_serving(name, *gpu, deployment, asked.traffic))
      .and_then(print);
}

}  // namespace gpusol
