#include "analysis/ceiling/study.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr double least_gain_pct = 2;
// Less than this is no reason to change the hardware.
constexpr double least_gpu_gain_pct = 20;
// More are mostly in two machines, with a slower link between them than the method assumes.
constexpr double most_gpus_on_one_link = 8;

Deployment with_weights(Deployment deployment, Storage weights) {
  deployment.model.weights = weights;
  return deployment;
}

std::string why_it_does_not_fit(const ServingStudy& study) {
  const auto fits = [&](const Deployment& other) { return ceiling_of(other, study.traffic).has_value(); };
  std::vector<std::string> cures;
  Deployment larger = study.deployment;
  while (larger.gpus < 1024 && !fits(larger)) larger.gpus *= 2;
  if (fits(larger)) cures.push_back(fmt::format("--gpus {}", larger.gpus));
  for (const Storage weights : {Storage::Fp8, Storage::Int4}) {
    if (!fits(with_weights(study.deployment, weights))) continue;
    cures.push_back(fmt::format("--weights {}", type_of(weights).name));
    break;
  }
  return fmt::format(
      "{} does not fit on {} × {}: its weights take {} and one request {}, of the {} that a server can use. "
      "{}",
      study.model_name, study.deployment.gpus, study.gpu_name, byte_size(study.footprint.weight_bytes),
      byte_size(study.footprint.request_bytes), byte_size(study.footprint.usable_bytes),
      cures.empty() ? "Give shorter lengths" : fmt::format("It would with {}", fmt::join(cures, " or ")));
}

std::vector<Lever> levers_of(const ServingStudy& study) {
  const Deployment& now = study.deployment;
  const auto lever = [&](std::string_view id, std::string change, const Deployment& deployment,
                         const Traffic& traffic) {
    const auto ceiling = ceiling_of(deployment, traffic);
    const double rate = ceiling ? ceiling->attainable.output_tokens_per_s : 0;
    return Lever{id, std::move(change), rate,
                 100 * ((rate / study.ceiling.attainable.output_tokens_per_s) - 1)};
  };
  Traffic endless = study.traffic;
  endless.concurrency = {};
  Deployment small_cache = now;
  small_cache.model.kv = Storage::Fp8;
  Deployment doubled = now;
  doubled.gpus *= 2;
  const double full_batch = ceiling_of(now, endless).value_or(study.ceiling).attainable.batch;
  std::vector levers{
      lever("concurrency", fmt::format("{} requests at once", rounded(full_batch)), now, endless),
      lever("kv", "an FP8 KV cache", small_cache, study.traffic)};
  if (doubled.gpus <= most_gpus_on_one_link)
    levers.push_back(lever("gpus", fmt::format("{} GPUs", doubled.gpus), doubled, study.traffic));
  if (type_of(now.model.weights).bytes > 1)
    levers.push_back(lever("weights", "FP8 weights", with_weights(now, Storage::Fp8), study.traffic));
  std::erase_if(levers, [](const Lever& entry) { return entry.gain_pct < least_gain_pct; });

  // Of the same maker's GPUs, the next step up and the fastest.
  std::vector<Lever> faster;
  for (const Peaks& peaks : known_gpus()) {
    Deployment other = now;
    other.gpu = peaks.sheet;
    Lever entry = lever("gpu", std::string{short_gpu_name(peaks.name)}, other, study.traffic);
    if (peaks.name.starts_with("AMD") == study.gpu_name.starts_with("AMD") &&
        entry.gain_pct >= least_gpu_gain_pct)
      faster.push_back(std::move(entry));
  }
  std::ranges::stable_sort(faster, {}, &Lever::gain_pct);
  if (!faster.empty()) levers.push_back(faster.front());
  if (faster.size() > 1 && faster.back().gain_pct > faster.front().gain_pct + least_gpu_gain_pct)
    levers.push_back(faster.back());
  std::ranges::stable_sort(levers, std::greater{}, &Lever::gain_pct);
  return levers;
}

}  // namespace

std::expected<ServingStudy, std::string> study_serving(std::string model_name, std::string gpu_name,
                                                       const Deployment& deployment, const Traffic& traffic) {
  ServingStudy study{std::move(model_name), std::move(gpu_name), deployment, traffic,
                     footprint_of(deployment, traffic)};
  auto ceiling = ceiling_of(deployment, traffic);
  if (!ceiling) return std::unexpected{why_it_does_not_fit(study)};
  study.ceiling = *std::move(ceiling);
  study.levers = levers_of(study);
  return study;
}

}  // namespace gpusol
