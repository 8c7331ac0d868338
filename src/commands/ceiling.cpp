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
    {"gpu", "NAME", "The GPU, such as H100 or 'A100 80GB PCIe'"},
    {"list-gpus", "", "List the GPUs that gpusol knows, with their peaks"},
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

constexpr Command ceiling_command{.name = "ceiling",
                                  .summary = "Work out what a model could reach on a GPU, offline",
                                  .examples =
                                      "  gpusol ceiling --model meta-llama/Llama-3.1-8B --gpu H200 \\\n"
                                      "      --input-len 1000 --output-len 500 --concurrency 32\n"
                                      "  gpusol ceiling --model ./config.json --gpu 'H100 SXM' --gpus 8 \\\n"
                                      "      --train --seq-len 8192 --tokens-per-s 50000",
                                  .operands = Operands::Offline,
                                  .options = ceiling_options,
                                  .more_options = cluster_options,
                                  .run = read_and_run<read_ceiling_request, run_ceiling>};

}  // namespace gpusol
