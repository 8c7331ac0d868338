#include "cli/serving_options.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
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

Result<> check_given(const Arguments& arguments) {
  using Choices = std::vector<std::string_view>;
  const bool trains = arguments.has("train");
  const Choices for_training{"seq-len", "tokens-per-s"};
  Choices needed{"model", "gpu"};
  needed.append_range(trains ? for_training : Choices{"input-len", "output-len"});
  std::erase_if(needed, [&](std::string_view name) { return arguments.has(name); });
  if (!needed.empty())
    return failure("ceiling needs --{}. See `gpusol ceiling --help`", fmt::join(needed, ", --"));
  for (const auto name :
       trains ? Choices{"input-len", "output-len", "concurrency", "kv", "parallel"} : for_training) {
    if (arguments.has(name))
      return failure("--{} {} --train. Leave it out", name, trains ? "does not go with" : "needs");
  }
  return {};
}

Result<> complete_ceiling(const Arguments& arguments, Request& request) {
  CeilingOptions& asked = request.ceiling;
  asked.gpu = arguments.value_or("gpu", "");
  asked.explains = arguments.has("explain");
  const auto parallel = one_of<Parallel>({{"tp", Parallel::Tensor}, {"dep", Parallel::DataAndExperts}});
  return first_error({check_given(arguments),
                      read_option(arguments, "gpus", parse_size, asked.deployment.gpus),
                      read_option(arguments, "parallel", parallel, asked.deployment.parallel),
                      read_option(arguments, "input-len", parse_size, asked.traffic.input_len),
                      read_option(arguments, "output-len", parse_size, asked.traffic.output_len),
                      read_option(arguments, "concurrency", parse_size, asked.traffic.concurrency),
                      read_option(arguments, "kv", parse_storage, asked.kv),
                      read_option(arguments, "seq-len", parse_size, request.job.sequence_length),
                      read_option(arguments, "tokens-per-s", parse_positive, asked.training_tokens_per_s)});
}

}  // namespace

Command ceiling_command() {
  return {.name = "ceiling",
          .summary = "Work out what a model could reach on a GPU, offline",
          .examples =
              "  gpusol ceiling --model meta-llama/Llama-3.1-8B --gpu H200 \\\n"
              "      --input-len 1000 --output-len 500 --concurrency 32\n"
              "  gpusol ceiling --model ./config.json --gpu 'H100 SXM' --gpus 8 \\\n"
              "      --train --seq-len 8192 --tokens-per-s 50000",
          .operands = Operands::Offline,
          .options = ceiling_options,
          .complete = complete_ceiling,
          .run = run_ceiling};
}

}  // namespace gpusol::cli
