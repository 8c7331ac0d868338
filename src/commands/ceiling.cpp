#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "base/suggestion.hpp"
#include "commands/command_list.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "views/json/ceiling.hpp"
#include "views/text/ceiling.hpp"

namespace gpusol {
namespace {

constexpr auto ceiling_options = std::to_array<Option>({
    {"gpu", "NAME", "The GPU, such as H200 or 'A100-SXM4-80GB'"},
    {"gpus", "N", "How many share the model (default 1)"},
    {"input-len", "N", "Prompt tokens of a request"},
    {"output-len", "N", "Generated tokens of a request"},
    {"concurrency", "N", "Requests at once (default: as many as fit)"},
    {"weights", "TYPE", "bf16, fp8, int8, w8a16, int4, w4a8, nvfp4, mxfp4 or fp32 (default: the model's)"},
    {"kv", "TYPE", "Of the KV cache: bf16, fp8 or nvfp4 (default: the model's, or else bf16)"},
    {"parallel", "KIND",
     "tp for tensor parallel (default), or dep for data-parallel attention with spread experts"},
    {"train", "", "Give the MFU of training instead"},
    {"seq-len", "N", "With --train: the length of a sequence"},
    {"tokens-per-s", "RATE", "With --train: the pace of all those GPUs together"},
    {"explain", "", "Show every term"},
    {"json", "", "Print the result as JSON"},
});

struct CeilingRequest {
  std::string gpu;
  OwnGpus own_gpus;
  NamedModel model;
  Deployment deployment;  ///< But for the model and the GPU.
  Traffic traffic;
  std::optional<Storage> kv;
  Reading sequence_length, training_tokens_per_s;  ///< Only with --train.
  bool explains = false;
  bool is_json = false;
};

void check_ceiling_options(OptionReader& options) {
  using Names = std::vector<std::string_view>;
  const bool trains = options.has("train");
  Names needed = trains ? Names{"model", "gpu", "seq-len", "tokens-per-s"}
                        : Names{"model", "gpu", "input-len", "output-len"};
  std::erase_if(needed, [&](std::string_view name) { return options.has(name); });
  if (!needed.empty())
    options.reject(fmt::format("ceiling needs --{}. See `gpusol ceiling --help`", fmt::join(needed, ", --")));
  for (const auto name : trains ? Names{"input-len", "output-len", "concurrency", "kv", "parallel"}
                                : Names{"seq-len", "tokens-per-s"}) {
    if (options.has(name))
      options.reject(
          fmt::format("--{} {} --train. Leave it out", name, trains ? "does not go with" : "needs"));
  }
}

CeilingRequest read_ceiling_request(OptionReader& options, const SharedOptions& shared) {
  check_ceiling_options(options);
  CeilingRequest request{.gpu = options.text("gpu"),
                         .own_gpus = shared.analysis.thresholds.own_gpus,
                         .model = shared.analysis.model.value_or(NamedModel{}),
                         .explains = options.has("explain"),
                         .is_json = options.has("json")};
  options.read("gpus", parse_size, request.deployment.gpus);
  options.read_choice("parallel", {{"tp", Parallel::Tensor}, {"dep", Parallel::DataAndExperts}},
                      request.deployment.parallel);
  options.read("input-len", parse_size, request.traffic.input_len);
  options.read("output-len", parse_size, request.traffic.output_len);
  options.read("concurrency", parse_size, request.traffic.concurrency);
  options.read("kv", parse_storage, request.kv);
  options.read("seq-len", parse_size, request.sequence_length);
  options.read("tokens-per-s", parse_positive, request.training_tokens_per_s);
  return request;
}

std::string without_brand(std::string_view name) {
  const std::string bare = bare_name(name);
  std::string_view rest = bare;
  for (const auto* brand : {"nvidia", "geforce", "tesla", "amd", "instinct"}) take_prefix(rest, brand);
  // The driver's name for this one does not say what everyone calls it.
  return rest == "h100sxm" || rest == "h100sxm5" ? "h10080gbhbm3" : std::string{rest};
}

Result<std::string> whole_gpu_name(const std::string& given, const OwnGpus& own) {
  std::vector<std::string> names;
  names.reserve(own.size() + known_gpus().size());
  for (const auto& [name, sheet] : own) names.push_back(name);
  for (const Peaks& peaks : known_gpus()) names.emplace_back(peaks.name);
  const auto found = std::ranges::find(names, without_brand(given), without_brand);
  if (found != names.end()) return *found;
  std::string hint = suggestion(without_brand(given), names);
  if (hint.empty()) {
    for (const std::string& name : names)
      hint += fmt::format("{}{}", hint.empty() ? " It has " : ", ", short_gpu_name(name));
    hint += '.';
  }
  return failure("--gpu {}: there is no such GPU in gpusol's table.{} Describe any other with --peaks", given,
                 hint);
}

CommandResult<> run_ceiling(const CeilingRequest& request, const Log& /*log*/) {
  const auto gpu = whole_gpu_name(request.gpu, request.own_gpus);
  if (!gpu) return error_of(ExitCode::BadInput, gpu);
  const auto& [name, model] = request.model;
  Deployment deployment = request.deployment;
  deployment.gpu = *find_datasheet(*gpu, request.own_gpus);
  deployment.model = model;
  deployment.model.kv = request.kv.value_or(model.kv);

  JsonWriter json;
  const auto print = [&](const auto& estimate) {
    return print_result(request.is_json ? std::string{ceiling_json(json, estimate, request.explains)}
                                        : ceiling_text(estimate, request.explains));
  };
  if (request.training_tokens_per_s) {
    const TrainingEstimate estimate{name, *gpu, deployment, *request.sequence_length,
                                    *request.training_tokens_per_s};
    const double fastest_pct = 100 * std::max(1.0, deployment.gpu.fp8_tflops / deployment.gpu.bf16_tflops);
    if (estimate.mfu_pct() <= fastest_pct) return print(estimate);
    return fail(ExitCode::BadInput,
                "that would be an MFU of {}, which {} × {} cannot reach. Give the tokens a second of the "
                "GPUs that --gpus counts",
                percent(estimate.mfu_pct()), deployment.gpus, *gpu);
  }
  const auto estimate = estimate_serving(name, *gpu, deployment, request.traffic);
  if (!estimate) return error_of(ExitCode::BadInput, estimate);
  return print(*estimate);
}

}  // namespace

constexpr Command ceiling_command{.name = "ceiling",
                                  .summary = "Work out what a model could reach on a GPU, offline",
                                  .examples =
                                      "  gpusol ceiling --model meta-llama/Llama-3.1-8B --gpu H200 \\\n"
                                      "      --input-len 1000 --output-len 500 --concurrency 32\n"
                                      "  gpusol ceiling --model ./config.json --gpu 'H100 SXM' --gpus 8 \\\n"
                                      "      --train --seq-len 8192 --tokens-per-s 50000",
                                  .operands = Operands::Offline,
                                  .options = ceiling_options,
                                  .run = read_and_run<read_ceiling_request, run_ceiling>};

}  // namespace gpusol
