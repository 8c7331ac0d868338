#include "analysis/ceiling/estimate.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/ceiling/latency.hpp"
#include "analysis/ceiling/limits.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr double min_gain_pct = 2;
// Less than this is no reason to change the hardware.
constexpr double min_gpu_gain_pct = 20;
// In 16 bits: a weight and its gradient. In 32 bits beside those: its master copy and Adam's two moments.
constexpr double gradient_bytes_per_weight = 4, adam_bytes_per_weight = 16;

Deployment with_weights(Deployment deployment, Storage weights) {
  deployment.model.weights = weights;
  return deployment;
}

std::string why_it_does_not_fit(const ServingEstimate& estimate) {
  const auto fits = [&](const Deployment& other) {
    return why_heads_do_not_divide(other).empty() && ceiling_of(other, estimate.traffic).has_value();
  };
  std::vector<std::string> cures;
  Deployment larger = estimate.deployment;
  while (larger.gpus < 1024 && !fits(larger)) larger.gpus *= 2;
  if (fits(larger)) cures.push_back(fmt::format("--gpus {}", larger.gpus));
  for (const Storage weights : {Storage::Fp8, Storage::Int4}) {
    if (!fits(with_weights(estimate.deployment, weights))) continue;
    cures.push_back(fmt::format("--weights {}", type_of(weights).name));
    break;
  }
  return fmt::format(
      "{} does not fit on {} × {}: its weights take {} and one request {}, of the {} that a server can use. "
      "{}",
      estimate.model_name, estimate.deployment.gpus, estimate.gpu_name,
      byte_size(estimate.footprint.weight_bytes), byte_size(estimate.footprint.request_bytes),
      byte_size(estimate.footprint.usable_bytes),
      cures.empty() ? "Give shorter lengths" : fmt::format("It would with {}", fmt::join(cures, " or ")));
}

std::string dividing_counts(Deployment deployment) {
  std::vector<int> counts;
  for (int gpus = 1; gpus <= 64; ++gpus) {
    deployment.gpus = gpus;
    if (why_heads_do_not_divide(deployment).empty()) counts.push_back(gpus);
  }
  return fmt::to_string(fmt::join(counts, ", "));
}

std::vector<WhatIf> what_ifs_of(const ServingEstimate& estimate) {
  const Deployment& now = estimate.deployment;
  const auto what_if = [&](std::string_view id, std::string change, const Deployment& deployment,
                           const Traffic& traffic) {
    const auto ceiling = ceiling_of(deployment, traffic);
    if (!ceiling || !why_heads_do_not_divide(deployment).empty()) return WhatIf{.gain_pct = -100};
    const double rate = ceiling->attainable.output_tokens_per_s;
    const double gpus = deployment.gpus * deployment.replicas;
    return WhatIf{id,
                  std::move(change),
                  rate,
                  100 * ((rate / estimate.ceiling.attainable.output_tokens_per_s) - 1),
                  gpus,
                  rate / gpus,
                  ceiling->attainable.step_s};
  };
  Traffic endless = estimate.traffic;
  endless.concurrency = {};
  Deployment small_cache = now;
  small_cache.model.kv = Storage::Fp8;
  Deployment doubled = now;
  doubled.gpus *= 2;
  const double full_batch = ceiling_of(now, endless).value_or(estimate.ceiling).attainable.batch;
  std::vector what_ifs{
      what_if("concurrency", fmt::format("{} requests at once", rounded(full_batch)), now, endless),
      what_if("kv", "an FP8 KV cache", small_cache, estimate.traffic)};
  what_ifs.push_back(
      what_if("gpus", fmt::format("{} GPUs in one replica", doubled.gpus), doubled, estimate.traffic));
  Deployment twice = now;
  twice.replicas *= 2;
  what_ifs.push_back(what_if("replicas", "a second replica", twice, estimate.traffic));
  if (type_of(now.model.weights).bytes > 1)
    what_ifs.push_back(what_if("weights", "FP8 weights", with_weights(now, Storage::Fp8), estimate.traffic));
  std::erase_if(what_ifs, [](const WhatIf& entry) { return entry.gain_pct < min_gain_pct; });

  // Of the same maker's GPUs, the next step up and the fastest.
  std::vector<WhatIf> faster;
  for (const Peaks& peaks : known_gpus()) {
    Deployment other = now;
    other.gpu = peaks.sheet;
    other.cluster.machine_gpus = usual_machine_gpus(peaks.name);
    WhatIf entry = what_if("gpu", std::string{short_gpu_name(peaks.name)}, other, estimate.traffic);
    if (peaks.name.starts_with("AMD") == estimate.gpu_name.starts_with("AMD") &&
        entry.gain_pct >= min_gpu_gain_pct)
      faster.push_back(std::move(entry));
  }
  std::ranges::stable_sort(faster, {}, &WhatIf::gain_pct);
  if (!faster.empty()) what_ifs.push_back(faster.front());
  if (faster.size() > 1 && faster.back().gain_pct > faster.front().gain_pct + min_gpu_gain_pct)
    what_ifs.push_back(faster.back());
  std::ranges::stable_sort(what_ifs, std::greater{}, &WhatIf::gain_pct);
  return what_ifs;
}

}  // namespace

std::expected<ServingEstimate, std::string> estimate_serving(std::string model_name, std::string gpu_name,
                                                             const Deployment& deployment,
                                                             const Traffic& traffic) {
  ServingEstimate estimate{std::move(model_name), std::move(gpu_name), deployment, traffic,
                           footprint_of(deployment, traffic)};
  const auto refused = [&](std::string_view reason) {
    return std::unexpected{fmt::format("{} cannot run like that: {}", estimate.model_name, reason)};
  };
  if (const auto reason =
          why_context_is_too_long(deployment.model.shape, traffic.input_len + traffic.output_len);
      !reason.empty())
    return refused(reason);
  if (const auto reason = why_heads_do_not_divide(deployment); !reason.empty())
    return refused(
        fmt::format("{}. Give --gpus one of {}, or --parallel dep", reason, dividing_counts(deployment)));
  auto ceiling = ceiling_of(deployment, traffic);
  if (!ceiling) return std::unexpected{why_it_does_not_fit(estimate)};
  estimate.ceiling = *std::move(ceiling);
  const OperatingPoint point =
      LatencyModel{deployment, traffic, typical_level}.at_batch(estimate.ceiling.typical.batch - 1);
  estimate.time_to_first_token_s = point.ttft_s - point.batch_wait_s;
  estimate.what_ifs = what_ifs_of(estimate);
  estimate.notices.notes = notes_on(deployment.model);
  return estimate;
}

std::expected<TrainingEstimate, std::string> estimate_training(std::string model_name, std::string gpu_name,
                                                               const Deployment& deployment,
                                                               double sequence_length, double tokens_per_s) {
  const double weights = count_weights(deployment.model.shape).total();
  const double gpu_bytes = deployment.gpu.memory_gb * gibibyte;
  TrainingEstimate estimate{
      std::move(model_name),           std::move(gpu_name),        deployment, sequence_length, tokens_per_s,
      adam_bytes_per_weight * weights, deployment.gpus * gpu_bytes};
  const std::string gpus = fmt::format("{} × {}", deployment.gpus, estimate.gpu_name);
  const double needed_gpus = std::ceil(estimate.state_bytes / gpu_bytes);
  if (gradient_bytes_per_weight * weights > estimate.memory_bytes) {
    return std::unexpected{
        fmt::format("{} does not fit on {} for training: its weights and gradients alone take {} of {}. With "
                    "Adam's state it "
                    "needs at least {} GPUs. Give --gpus and --tokens-per-s for the whole job",
                    estimate.model_name, gpus, byte_size(gradient_bytes_per_weight * weights),
                    byte_size(estimate.memory_bytes), needed_gpus)};
  }
  if (estimate.mfu_pct() > 100 * std::max(1.0, deployment.gpu.fp8_tflops / deployment.gpu.bf16_tflops)) {
    return std::unexpected{
        fmt::format("that would be an MFU of {}, which {} cannot reach. Give the tokens a second of the GPUs "
                    "that --gpus counts",
                    percent(estimate.mfu_pct()), gpus)};
  }
  std::vector<Note>& notes = estimate.notices.notes;
  notes = notes_on(deployment.model);
  std::erase_if(notes,
                [](const Note& note) { return note.id != "unchecked-family" && note.id != "sizes-differ"; });
  if (estimate.state_bytes > estimate.memory_bytes) {
    notes.emplace_back(
        "does-not-fit",
        fmt::format("With Adam in mixed precision, the model does not fit: that takes at least {} GPUs. "
                    "The MFU holds if these GPUs are part of a larger job, or if its optimizer is "
                    "smaller or offloaded.",
                    needed_gpus));
  }
  return estimate;
}

}  // namespace gpusol
