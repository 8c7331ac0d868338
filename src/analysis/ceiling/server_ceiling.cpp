#include "analysis/ceiling/server_ceiling.hpp"

#include <fmt/format.h>

#include <expected>

#include "analysis/ceiling/latency.hpp"

namespace gpusol {
namespace {

// A minute with fewer prompts than usual can be a little faster than the mean that the ceiling is for.
constexpr double max_attained_pct = 110;

template <class T>
using Known = std::expected<T, std::string>;

std::unexpected<std::string> unknown(std::string reason) { return std::unexpected{std::move(reason)}; }

// vLLM's own choice, where its command line makes none.
Reading default_max_batch(const ServerSeries& series, const Datasheet& gpu) {
  if (series.server.engine != "vllm") return {};
  return gpu.memory_gb >= 70 && !series.gpu_name.contains("A100") ? 1024.0 : 256.0;
}

Known<Deployment> deployment_of(const ServerSeries& series, const Thresholds& limits) {
  const Server& server = series.server;
  const ServerSettings& settings = server.settings;
  if (settings.speculative) return unknown("gpusol cannot estimate speculative decoding");
  if (settings.pipeline_parallel.value_or(1) > 1)
    return unknown("gpusol cannot estimate pipeline parallelism");
  if (!settings.model)
    return unknown(server.model_problem.empty() ? "its model is not known. Name it with --model"
                                                : server.model_problem);
  if (server.gpus.empty())
    return unknown("its GPUs are not known. If they are here, name them with --devices");
  if (series.gpu_name.empty()) return unknown("its GPUs are MIG slices, of different kinds, or have no name");
  const Datasheet* gpu = find_datasheet(series.gpu_name, limits.own_gpus);
  if (gpu == nullptr)
    return unknown(fmt::format("the peaks of the {} are not known. Give them with --peaks", series.gpu_name));

  const auto seen = static_cast<double>(server.gpus.size());
  const double groups = std::max(1.0, settings.data_parallel.value_or(1));
  if (const double needed = groups * settings.tensor_parallel.value_or(1); needed > seen)
    return unknown(fmt::format("it runs on {} GPUs, of which {} can be seen from here", needed, seen));
  // It can have a stray context on a GPU that it does not use.
  const double gpus = settings.tensor_parallel.times(groups).value_or(seen);
  Deployment deployment{
      .model = *settings.model, .gpu = *gpu, .gpus = gpus, .kv_capacity_tokens = settings.kv_capacity_tokens};
  deployment.model.weights = settings.weights.value_or(deployment.model.weights);
  deployment.model.kv = settings.kv.value_or(deployment.model.kv);
  deployment.max_batch = settings.max_batch.or_else(default_max_batch(series, *gpu)).times(groups);
  if (groups > 1 && deployment.model.shape.experts > 0 &&
      (server.engine != "sglang" || settings.dp_attention)) {
    if (settings.tensor_parallel.value_or(1) > 1)
      return unknown("gpusol cannot estimate tensor parallelism inside replicas that share their experts");
    deployment.parallel = Parallel::DataAndExperts;
  } else {
    deployment.replicas = groups;
    deployment.gpus = gpus / groups;
  }
  return deployment;
}

void add_utilization(ServerCeiling& result, const Deployment& deployment, const Traffic& traffic,
                     Reading prompt_rate) {
  if (!result.output_tokens_per_s || !prompt_rate || !traffic.concurrency) return;
  const double batch = std::max(1.0, *traffic.concurrency / deployment.replicas);
  const double steps_per_s = std::max(*result.output_tokens_per_s / batch, 1e-9);
  const Step step = StepModel{deployment, traffic}.step(batch, *prompt_rate / steps_per_s);
  result.mfu_pct = 100 * step.total(&Term::compute_s) * steps_per_s / deployment.replicas;
  result.mbu_pct = 100 * step.total(&Term::memory_s) * steps_per_s / deployment.replicas;
}

Known<void> add_prefill_ceiling(ServerCeiling& result, const Deployment& deployment, Reading prompt_rate) {
  if (result.input_len) {
    const Traffic traffic{.input_len = std::max(1.0, *result.input_len),
                          .computed_share = std::max(1e-3, result.computed_share)};
    const double tokens = usual_step_tokens / traffic.computed_share;
    const Step step = StepModel{deployment, traffic}.step(0, tokens);
    result.attainable_prompt_tokens_per_s = deployment.replicas * tokens / step.seconds_at(attainable_level);
    result.mfu_pct = prompt_rate.times(100 * step.total(&Term::compute_s) / tokens / deployment.replicas);
  }
  return unknown("it only computes prompts for other engines, so it has no ceiling in generated tokens");
}

Known<void> add_ceilings(ServerCeiling& result, Deployment deployment, const ServerLoad& load) {
  if (!result.input_len || !result.output_len)
    return unknown(
        "the lengths of its requests are not known: none has ended, or its metrics do not count them");
  Traffic traffic{.input_len = std::max(1.0, *result.input_len),
                  .output_len = std::max(1.0, *result.output_len),
                  .computed_share = result.computed_share};
  result.max_batch = deployment.max_batch;
  auto full = ceiling_of(deployment, traffic);
  if (!full) {
    return unknown(
        "by its config.json, the model does not fit on its GPUs. It may be offloaded, or quantized on "
        "loading");
  }
  deployment.max_batch = {};
  result.at_full_cache = ceiling_of(deployment, traffic);
  if (result.concurrency) {
    // What runs at once evidently fits, as when requests share a prefix.
    traffic.concurrency = std::max(1.0, *result.concurrency);
    deployment.kv_capacity_tokens = 1e18;
    deployment.gpu.memory_gb = 1e9;
    result.at_concurrency = ceiling_of(deployment, traffic);
    add_utilization(result, deployment, traffic, load.active.mean(signal::PromptRate));
    if (*traffic.concurrency > full->attainable.batch) full = result.at_concurrency;
  }
  if (result.attained_pct().value_or(0) > max_attained_pct) {
    result.at_concurrency.reset();
    result.mfu_pct = result.mbu_pct = Missing::OutOfRange;
    return unknown(
        "it is faster than the estimated ceiling, so its model or its settings must differ from those that "
        "gpusol found");
  }
  result.at_full_batch = std::move(full);
  return {};
}

}  // namespace

ServerCeiling ceiling_of(const ServerSeries& series, const ServerLoad& load, const Thresholds& limits) {
  const auto mean = [&](signal::Serving signal) {
    return load.active.mean(signal).or_else(load.all.mean(signal));
  };
  ServerCeiling result{.node = series.node,
                       .server = series.server.id,
                       .gpus = series.server.gpus,
                       .input_len = mean(signal::InputLen),
                       .output_len = mean(signal::OutputLen),
                       .concurrency = load.active.mean(signal::Running),
                       .output_tokens_per_s = mean(signal::OutputRate)};
  const EngineRole role = series.server.settings.role;
  result.computed_share =
      role == EngineRole::Decode ? 0 : 1 - (load.active.mean(signal::PrefixHits).value_or(0) / 100);
  if (const Reading rate = load.all.mean(signal::OutputRate);
      rate.value_or(0) > 0 && !result.gpus.empty() && role != EngineRole::Prefill) {
    result.currency = limits.prices.currency;
    result.cost_per_million_tokens =
        limits.prices.of(series.gpu_name).times(static_cast<double>(result.gpus.size()) / 3600 / *rate * 1e6);
  }
  const auto added = load.all.empty()
                         ? unknown("its metrics have not been read")
                         : deployment_of(series, limits).and_then([&](const Deployment& deployment) {
                             return role == EngineRole::Prefill
                                        ? add_prefill_ceiling(result, deployment, mean(signal::PromptRate))
                                        : add_ceilings(result, deployment, load);
                           });
  result.problem = added.error_or("");
  return result;
}

std::vector<ServerCeiling> ceilings_of(const RunSeries& series, bool only_recent) {
  std::vector<ServerCeiling> ceilings;
  for (const ServerSeries* server : series.servers(only_recent))
    ceilings.push_back(ceiling_of(*server, only_recent ? server->recent() : server->whole, series.limits()));
  return ceilings;
}

SolMarks marks_for(const Gpu& gpu, std::span<const ServerCeiling> ceilings) {
  const auto is_on_gpu = [&](const ServerCeiling& ceiling) {
    return std::ranges::contains(ceiling.gpus, gpu.id);
  };
  const auto found = std::ranges::find_if(ceilings, is_on_gpu);
  // The meters of a shared GPU show the sum of its servers.
  if (std::ranges::count_if(ceilings, is_on_gpu) != 1) return {};
  const auto& ceiling = found->at_concurrency;
  if (!ceiling) return {};
  double clock_ratio = 1;
  const Peaks* peaks = find_peaks(gpu.name);
  if (peaks != nullptr && peaks->tensor_flops > 0 && gpu.readings.sm_clock_mhz.value_or(0) > 0)
    clock_ratio =
        peaks->sheet.bf16_tflops * 1e6 / (peaks->sms * peaks->tensor_flops) / *gpu.readings.sm_clock_mhz;
  return {std::min(100.0, ceiling->attainable.compute_sol_pct * clock_ratio),
          ceiling->attainable.memory_sol_pct};
}

}  // namespace gpusol
