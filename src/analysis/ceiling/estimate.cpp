#include "analysis/ceiling/estimate.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr double min_gain_pct = 2;
// Less than this is no reason to change the hardware.
constexpr double min_gpu_gain_pct = 20;
// More are mostly in two machines, with a slower link between them than the method assumes.
constexpr double max_gpus_on_one_link = 8;

Deployment with_weights(Deployment deployment, Storage weights) {
  deployment.model.weights = weights;
  return deployment;
}

std::string why_it_does_not_fit(const ServingEstimate& estimate) {
  const auto fits = [&](const Deployment& other) { return ceiling_of(other, estimate.traffic).has_value(); };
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

std::vector<WhatIf> what_ifs_of(const ServingEstimate& estimate) {
  const Deployment& now = estimate.deployment;
  const auto what_if = [&](std::string_view id, std::string change, const Deployment& deployment,
                           const Traffic& traffic) {
    const auto ceiling = ceiling_of(deployment, traffic);
    const double rate = ceiling ? ceiling->attainable.output_tokens_per_s : 0;
    return WhatIf{id, std::move(change), rate,
                  100 * ((rate / estimate.ceiling.attainable.output_tokens_per_s) - 1)};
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
  if (doubled.gpus <= max_gpus_on_one_link)
    what_ifs.push_back(what_if("gpus", fmt::format("{} GPUs", doubled.gpus), doubled, estimate.traffic));
  if (type_of(now.model.weights).bytes > 1)
    what_ifs.push_back(what_if("weights", "FP8 weights", with_weights(now, Storage::Fp8), estimate.traffic));
  std::erase_if(what_ifs, [](const WhatIf& entry) { return entry.gain_pct < min_gain_pct; });

  // Of the same maker's GPUs, the next step up and the fastest.
  std::vector<WhatIf> faster;
  for (const Peaks& peaks : known_gpus()) {
    Deployment other = now;
    other.gpu = peaks.sheet;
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
  auto ceiling = ceiling_of(deployment, traffic);
  if (!ceiling) return std::unexpected{why_it_does_not_fit(estimate)};
  estimate.ceiling = *std::move(ceiling);
  estimate.what_ifs = what_ifs_of(estimate);
  return estimate;
}

}  // namespace gpusol
