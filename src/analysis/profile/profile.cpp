#include "analysis/profile/profile.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "analysis/profile/rules.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

// The plainest names that tell them apart: ranks, or else devices, or else both with their files.
void name_gpus(std::span<GpuProfile> gpus) {
  const auto all_differ = [&](std::optional<int> GpuProfile::* number) {
    std::set<std::optional<int>> seen{std::nullopt};
    return std::ranges::all_of(gpus, [&](const GpuProfile& gpu) { return seen.insert(gpu.*number).second; });
  };
  const bool by_rank = all_differ(&GpuProfile::rank);
  const bool by_device = all_differ(&GpuProfile::device);
  for (GpuProfile& gpu : gpus) {
    if (by_rank || by_device) {
      gpu.id = fmt::to_string((by_rank ? gpu.rank : gpu.device).value_or(0));
      gpu.label = (by_rank ? "rank " : "GPU ") + gpu.id;
    } else {
      gpu.id = gpu.device ? fmt::format("{}:{}", gpu.file, *gpu.device) : gpu.file;
      gpu.label = gpu.device ? fmt::format("GPU {} of {}", *gpu.device, base_name(gpu.file))
                             : std::string{base_name(gpu.file)};
    }
  }
}

void add_mean_split(Profile& profile) {
  std::vector<const Steady*> timed;
  for (const GpuProfile& gpu : profile.gpus) {
    if (gpu.recorded.timeline) timed.push_back(&gpu.steady);
  }
  profile.is_per_step = std::ranges::all_of(timed, [](const Steady* one) { return one->steps > 0; }) &&
                        std::ranges::any_of(timed, &Steady::has_whole_steps);
  for (const Steady* steady : timed) {
    for (const PartInfo& info : all_parts) {
      const double ns = steady->split[info.part];
      profile.split[info.part] +=
          (profile.is_per_step ? steady->per_step(ns) : ns) / static_cast<double>(timed.size());
    }
  }
  const auto shown = std::ranges::max_element(profile.gpus, {}, [](const GpuProfile& gpu) {
    return std::tuple{!gpu.steady.is_cold_start, gpu.steady.per_step(gpu.steady.split[Part::Compute]),
                      gpu.kernel_ns};
  });
  profile.shown = shown - profile.gpus.begin();
}

using Case = std::pair<const GpuProfile*, ProfileFinding>;

// Weighted as the mean split is, so that no saving is larger than its part of that.
void set_mean_saving(std::span<const Case> cases, ProfileFinding& finding) {
  double whole_ns = 0;
  Reading saving_ns = 0.0;
  for (const auto& [gpu, own] : cases) {
    const double total = gpu->recorded.timeline ? gpu->steady.split.total() : gpu->kernel_ns;
    const double ns = finding.is_per_step ? gpu->steady.per_step(total) : total;
    whole_ns += ns;
    saving_ns = saving_ns + own.saving_pct.times(ns / 100);
  }
  finding.saving_pct = saving_ns.times(100 / whole_ns);
  finding.saving_ns = saving_ns.times(1 / static_cast<double>(cases.size()));
}

// One finding stands for all the GPUs that have it, with their mean saving and the words of the middle one.
void add_gpu_findings(Profile& profile) {
  std::map<std::pair<std::string, std::string>, std::vector<Case>> kinds;
  for (const GpuProfile& gpu : profile.gpus) {
    if (gpu.steady.is_cold_start) continue;
    GpuFindings found{gpu};
    find_waits(found);
    find_slow_transfers(found);
    find_weak_kernels(found);
    find_measured_limits(found);
    for (ProfileFinding& finding : found.findings) {
      auto& cases = kinds[{std::string{finding.id}, std::string{finding.cause}}];
      cases.emplace_back(&gpu, std::move(finding));
    }
  }
  for (auto& cases : kinds | std::views::values) {
    std::vector<std::string> ids;
    for (const Case& one : cases) ids.push_back(one.first->id);
    std::ranges::stable_sort(cases, {}, [](const Case& one) { return one.second.saving_pct.value_or(0); });
    auto& [gpu, finding] = cases[cases.size() / 2];
    if (profile.gpus.size() > 1) {
      finding.summary += ids.size() > 1
                             ? fmt::format(" {} of the {} GPUs have this, and these figures are for {}.",
                                           ids.size(), profile.gpus.size(), gpu->label)
                             : fmt::format(" Only {} has this.", gpu->label);
    }
    if (cases.size() > 1) set_mean_saving(cases, finding);
    finding.gpus = std::move(ids);
    profile.findings.push_back(std::move(finding));
  }
}

}  // namespace

Profile make_profile(std::vector<GpuProfile> gpus, std::vector<Warning> warnings,
                     std::span<const std::string> silenced) {
  Profile profile{.gpus = std::move(gpus), .notices = {.warnings = std::move(warnings)}};
  std::ranges::stable_sort(profile.gpus, {}, &GpuProfile::rank);
  name_gpus(profile.gpus);
  add_mean_split(profile);
  add_gpu_findings(profile);
  find_straggler(profile);
  std::erase_if(profile.findings,
                [&](const ProfileFinding& finding) { return std::ranges::contains(silenced, finding.id); });
  // Of two that would save the same, a late rank is the cause, and the others' communication its symptom.
  std::ranges::stable_sort(profile.findings, std::greater{}, [](const ProfileFinding& finding) {
    return std::pair{finding.saving_pct.value_or(-1), finding.id == "straggler"};
  });
  add_caveats(profile);
  profile.verdict = verdict_of(profile);
  return profile;
}

}  // namespace gpusol::profiling
