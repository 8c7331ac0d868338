#include <fmt/format.h>

#include "analysis/profile/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

std::string time_clause(const Profile& profile) {
  const Split& split = profile.split;
  std::vector<std::string> parts;
  for (const auto& [ns, name] : {std::pair{split[Part::Compute], "compute"},
                                 {split[Part::Communication], "exposed communication"},
                                 {split[Part::Copy], "copies"},
                                 {split.idle(), "idle"}}) {
    if (split.share_pct(ns).value_or(0) >= 0.5)
      parts.push_back(fmt::format("{} {}", percent(split.share_pct(ns)), name));
  }
  if (parts.empty()) return "The GPU's work in this trace takes no measurable time";
  const bool has_several = profile.gpus.size() > 1;
  return fmt::format(
      "{} {}{}: {}", profile.is_per_step ? "A step takes" : "The steady part of the trace takes",
      time_text(split.total()),
      has_several ? fmt::format(" on average over {} GPUs", profile.gpus.size()) : "", listed(parts));
}

std::string loss_clause(const Profile& profile) {
  if (profile.findings.empty() || !profile.findings.front().saving_ns) {
    return profile.findings.empty() ? "; no large loss was found in what could be checked"
                                    : fmt::format("; much of it is {}, and no large loss was found",
                                                  profile.findings.front().title);
  }
  const ProfileFinding& first = profile.findings.front();
  return fmt::format("; the largest loss is {}{} (up to {})", first.sure ? "" : "probably ", first.loss,
                     percent(first.saving_pct));
}

std::string kernels_clause(const GpuProfile& gpu) {
  const KernelRow& first = gpu.kernels.front();
  std::string text = fmt::format("Kernels take {}, {} of it in {}", time_text(gpu.kernel_ns),
                                 percent(100 * first.ns / gpu.kernel_ns), shortened(first.short_name, 60));
  if (first.sol.highest())
    text += fmt::format(", at a Compute SOL of {} and a Memory SOL of {}", percent(first.sol.compute_pct),
                        percent(first.sol.memory_pct));
  return text;
}

std::string cpu_clause(const GpuProfile& gpu) {
  std::string text = "The file has no GPU kernels, so only the CPU's time is known";
  if (gpu.median_step_ns) text += fmt::format(": a step takes {}", time_text(gpu.median_step_ns));
  if (!gpu.cpu.empty())
    text += fmt::format(", and the largest part ({}) is in {}",
                        percent(100 * gpu.cpu.front().ns / gpu.cpu_ns), gpu.cpu.front().where);
  return text;
}

std::string verdict_clauses(const Profile& profile) {
  const GpuProfile& gpu = profile.gpus[profile.shown];
  if (gpu.steady.is_cold_start) {
    return fmt::format(
        "This is a cold start, with {} of {} spent on loading code and getting memory, so record again after "
        "a few steps of warm-up",
        time_text(gpu.losses[Part::StartUp].ns), time_text(gpu.time.span));
  }
  if (gpu.recorded.timeline) return time_clause(profile) + loss_clause(profile);
  if (!gpu.kernels.empty()) return kernels_clause(gpu) + loss_clause(profile);
  if (!gpu.copies.empty())
    return fmt::format("The file has only copies, the longest kind {} with {}",
                       direction_text(gpu.copies.front().direction), time_text(gpu.copies.front().ns));
  return cpu_clause(gpu);
}

}  // namespace

std::string verdict_of(const Profile& profile) {
  const bool is_incomplete = std::ranges::any_of(profile.gpus, &GpuProfile::is_incomplete);
  return (is_incomplete ? "Part of the input is cut off or damaged, and this holds only for the rest. "
                        : "") +
         verdict_clauses(profile) + '.';
}

}  // namespace gpusol::profiling
