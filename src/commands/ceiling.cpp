#include <fmt/ranges.h>

#include "analysis/ceiling/limits.hpp"
#include "commands/command_list.hpp"
#include "commands/options/cluster_options.hpp"
#include "commands/options/gpu_names.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "views/json/ceiling.hpp"
#include "views/text/ceiling.hpp"

namespace gpusol {
namespace {

constexpr auto ceiling_options = std::to_array<Option>({
    {"model", "MODEL", "The model: its config.json, its folder, or its name in the Hugging Face cache"},
    {"gpu", "NAME", "The GPU, such as H100 or 'A100 80GB PCIe'"},
    {"gpus", "N", "How many GPUs share the model (default 1)"},
    {"weights", "TYPE",
     "The type of the weights: bf16, fp8, int8, w8a16, int4, w4a8, nvfp4, mxfp4 or fp32 (default: the "
     "model's)"},
    {"list-gpus", "", "Only list the GPUs that gpusol knows, with their peaks"},
    {"explain", "", "Also show each term of the calculation"},
    {"json", "", "Print the result as JSON"},
});

constexpr auto ceiling_serving_options = std::to_array<Option>({
    {"input-len", "N", "The tokens in a request's prompt"},
    {"output-len", "N", "The tokens that a request generates"},
    {"concurrency", "N", "How many requests run at once (default: as many as fit)"},
    {"kv", "TYPE", "The type of the KV cache: bf16, fp8 or nvfp4 (default: the model's, or else bf16)"},
    {"parallel", "KIND",
     "How the GPUs share the model: tp for tensor parallelism (default), or dep for data-parallel attention "
     "with the experts spread over the GPUs"},
});

constexpr auto ceiling_training_options = std::to_array<Option>({
    {"train", "", "Work out which share of the GPUs' peak FLOPs a training job uses (MFU)"},
    {"seq-len", "N", "The length of a training sequence"},
    {"tokens-per-s", "RATE", "The tokens a second that all those GPUs train on together"},
});

struct CeilingRequest {
  std::string gpu;
  OwnGpus own_gpus;
  NamedModel model;
  Deployment deployment;  ///< But for the model and the GPU.
  Traffic traffic;
  std::optional<Storage> kv;
  Reading sequence_length, training_tokens_per_s;  ///< Only with --train.
  Reading machine_gpus;
  bool lists_gpus = false;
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
  if (!options.has("list-gpus")) check_ceiling_options(options);
  CeilingRequest request{.gpu = options.text("gpu"),
                         .own_gpus = shared.analysis.thresholds.own_gpus,
                         .model = shared.analysis.model.value_or(NamedModel{}),
                         .lists_gpus = options.has("list-gpus"),
                         .explains = options.has("explain"),
                         .is_json = options.has("json")};
  options.read("gpus", parse_size, request.deployment.gpus);
  options.read("gpus-per-machine", parse_size, request.machine_gpus);
  options.read("network", parse_network_rate, request.deployment.cluster.network_gb_per_s);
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

CommandResult<> list_gpus(const CeilingRequest& request) {
  std::vector<NamedDatasheet> gpus;
  for (const std::string& name : all_gpu_names(request.own_gpus))
    gpus.emplace_back(name, *find_datasheet(name, request.own_gpus));
  JsonWriter json;
  return print_result(request.is_json ? std::string{gpu_list_json(json, gpus)} : gpu_list_text(gpus));
}

CommandResult<> run_ceiling(const CeilingRequest& request, const Log& /*log*/) {
  if (request.lists_gpus) return list_gpus(request);
  const auto gpu = whole_gpu_name(request.gpu, request.own_gpus);
  if (!gpu) return fail(ExitCode::BadInput, "--gpu {}", gpu.error());
  const auto& [name, model] = request.model;
  Deployment deployment = request.deployment;
  deployment.gpu = *find_datasheet(*gpu, request.own_gpus);
  deployment.cluster.machine_gpus = request.machine_gpus.value_or(usual_machine_gpus(*gpu));
  deployment.model = model;
  deployment.model.kv = request.kv.value_or(model.kv);

  JsonWriter json;
  const auto print = [&](const auto& estimate) -> CommandResult<> {
    if (!estimate) return error_of(ExitCode::BadInput, estimate);
    return print_result(request.is_json ? std::string{ceiling_json(json, *estimate, request.explains)}
                                        : ceiling_text(*estimate, request.explains));
  };
  if (!request.training_tokens_per_s) return print(estimate_serving(name, *gpu, deployment, request.traffic));
  return print(
      estimate_training(name, *gpu, deployment, *request.sequence_length, *request.training_tokens_per_s));
}

}  // namespace

constexpr Command ceiling_command{
    .name = "ceiling",
    .task = Task::Serve,
    .summary = "Estimate the most that a model could reach on a GPU",
    .description =
        "Works out the tokens a second that the hardware allows, what limits them and what would help. It "
        "needs only the model's config.json, and no GPU.",
    .examples =
        "  gpusol ceiling --model meta-llama/Llama-3.1-8B --gpu H200 \\\n"
        "      --input-len 1000 --output-len 500 --concurrency 32\n"
        "  gpusol ceiling --model ./config.json --gpu 'H100 SXM' --gpus 8 \\\n"
        "      --train --seq-len 8192 --tokens-per-s 50000",
    .operands = Operands::Offline,
    .groups = {{{"Options", ceiling_options},
                {"Serving", ceiling_serving_options},
                {"Training", ceiling_training_options},
                {"Several machines", cluster_options}}},
    .run = read_and_run<read_ceiling_request, run_ceiling>};

}  // namespace gpusol
