#include "analysis/profile/comparison.hpp"

#include <fmt/format.h>

#include <map>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

using TimesByName = std::map<std::string, double>;

// One side of a comparison.
struct ComparedTimes {
  Reading total_ns;
  TimesByName parts, operators, kernels;
};

bool has_steps(const Profile& profile) {
  return std::ranges::all_of(
      profile.gpus, [](const GpuProfile& gpu) { return gpu.steady.steps > 0 || gpu.median_step_ns; });
}

bool has_timeline(const Profile& profile) { return profile.gpus[profile.shown].recorded.timeline; }

ComparedTimes times_of(const Profile& profile, bool is_per_step, bool uses_timeline) {
  ComparedTimes times{.total_ns = 0.0};
  for (const GpuProfile& gpu : profile.gpus) {
    const double weight =
        (is_per_step ? gpu.steady.per_step(1) : 1) / static_cast<double>(profile.gpus.size());
    // Without a timeline on both sides, only whole files can be held against each other.
    const auto time_of = [&](const auto& row) { return (uses_timeline ? row.steady_ns : row.ns) * weight; };
    for (const OperatorRow& row : gpu.operators) times.operators[row.name] += time_of(row);
    for (const KernelRow& row : gpu.kernels) times.kernels[row.short_name] += time_of(row);
    for (const PartInfo& info : all_parts)
      times.parts[std::string{info.name}] += gpu.steady.split[info.part] * weight;
    Reading total = uses_timeline ? gpu.steady.split.total() : gpu.kernel_ns;
    if (gpu.kernels.empty() && !uses_timeline) total = is_per_step ? gpu.median_step_ns : Reading{};
    times.total_ns = times.total_ns + total.times(weight);
  }
  return times;
}

// A name that one side lacks took no time there, unless that side has no such names at all.
std::vector<TimeChange> changes_between(const TimesByName& a, const TimesByName& b) {
  std::vector<TimeChange> changes;
  if (a.empty() || b.empty()) return changes;
  std::map<std::string, std::pair<double, double>> both;
  for (const auto& [name, ns] : a) both[name].first = ns;
  for (const auto& [name, ns] : b) both[name].second = ns;
  for (const auto& [name, times] : both) {
    if (times.first > 0 || times.second > 0) changes.push_back({name, name, times.first, times.second});
  }
  std::ranges::stable_sort(changes, std::greater{}, [](const TimeChange& change) {
    return std::abs(change.difference_ns().value_or(0));
  });
  return changes;
}

// The variance of the mean step.
Reading variance_of_mean(const Profile& profile) {
  std::vector<double> lengths;
  for (const StepRow& step : profile.gpus[profile.shown].steps) {
    if (step.is_steady) lengths.push_back(step.split.total());
  }
  if (lengths.size() < 3) return {};
  const auto count = static_cast<double>(lengths.size());
  const double mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / count;
  double squares = 0;
  for (const double length : lengths) squares += (length - mean) * (length - mean);
  return squares / (count - 1) / count;
}

void compare_findings(const Profile& a, const Profile& b, ProfileComparison& comparison) {
  const auto sort_out = [&](const Profile& own, const Profile& other, std::vector<ProfileFinding>& alone) {
    for (const ProfileFinding& finding : own.findings) {
      const bool is_shared = std::ranges::any_of(other.findings, [&](const ProfileFinding& one) {
        return one.id == finding.id && one.cause == finding.cause;
      });
      if (is_shared) {
        if (&own == &b) comparison.stayed.push_back(finding);
      } else if (std::ranges::contains(other.not_checked, finding.id, &NotChecked::id)) {
        if (!std::ranges::contains(comparison.undecided, finding.id))
          comparison.undecided.emplace_back(finding.id);
      } else {
        alone.push_back(finding);
      }
    }
  };
  sort_out(a, b, comparison.went);
  sort_out(b, a, comparison.came);
}

std::string change_text(std::string_view subject, const TimeChange& change) {
  return fmt::format(" The largest change is in {}, from {} to {}.", shortened(subject, 60),
                     time_text(change.a_ns), time_text(change.b_ns));
}

std::string comparison_verdict(const ProfileComparison& comparison) {
  const TimeChange& total = comparison.total;
  if (!total.change_pct()) return "The profiles have no time in common that can be compared.";
  std::string text =
      fmt::format("{} takes {} in B and {} in A, which is {} {}", total.title, time_text(total.b_ns),
                  time_text(total.a_ns), percent(std::abs(*total.change_pct())),
                  *total.change_pct() > 0 ? "more" : "less");
  if (comparison.is_significant() == false) return text + " and within noise.";
  const auto size_of = [](const TimeChange& change) { return std::abs(change.difference_ns().value_or(0)); };
  const auto& rows = comparison.operators.empty() ? comparison.kernels : comparison.operators;
  const auto part = std::ranges::max_element(comparison.parts, {}, size_of);
  text += '.';
  if (part != comparison.parts.end() && part->name != "compute" && size_of(*part) > 0) {
    text += change_text(std::ranges::find(all_parts, part->name, &PartInfo::name)->phrase, *part);
  } else if (!rows.empty() && size_of(rows.front()) > 0) {
    text += change_text(rows.front().title, rows.front());
  }
  if (!comparison.is_per_step)
    return text +
           " At least one of them has no marked steps, so this holds only if they cover the same work.";
  return comparison.noise_ns ? text : text + " There are too few steps to tell that from noise.";
}

}  // namespace

ProfileComparison compare_profiles(const Profile& a, const Profile& b) {
  const bool uses_timeline = has_timeline(a) && has_timeline(b);
  ProfileComparison comparison{.is_per_step =
                                   has_steps(a) && has_steps(b) && has_timeline(a) == has_timeline(b)};
  const ComparedTimes before = times_of(a, comparison.is_per_step, uses_timeline);
  const ComparedTimes after = times_of(b, comparison.is_per_step, uses_timeline);
  comparison.total = {"kernel_time_us", "The kernels' work", before.total_ns, after.total_ns};
  if (uses_timeline)
    comparison.total = {"steady_time_us", "The steady part", before.total_ns, after.total_ns};
  if (comparison.is_per_step) {
    comparison.total = {"step_time_us", "A step", before.total_ns, after.total_ns};
    if (const Reading variance = variance_of_mean(a) + variance_of_mean(b))
      comparison.noise_ns = 2 * std::sqrt(*variance);
  }
  for (const PartInfo& info : all_parts) {
    const std::string name{info.name};
    if (uses_timeline && before.parts.at(name) + after.parts.at(name) > 0)
      comparison.parts.push_back(
          {name, std::string{info.title}, before.parts.at(name), after.parts.at(name)});
  }
  comparison.operators = changes_between(before.operators, after.operators);
  comparison.kernels = changes_between(before.kernels, after.kernels);
  compare_findings(a, b, comparison);
  comparison.verdict = comparison_verdict(comparison);
  for (const auto& [profile, name] : {std::pair{&a, "A"}, {&b, "B"}}) {
    comparison.warnings.append_range(profile->notices.warnings);
    if (std::ranges::any_of(profile->gpus, &GpuProfile::is_incomplete))
      comparison.verdict += fmt::format(" Part of {} is cut off or damaged.", name);
    if (profile->gpus[profile->shown].steady.is_cold_start)
      comparison.verdict += fmt::format(" {} is a cold start.", name);
  }
  if (a.gpus[a.shown].recorded.traced_stacks != b.gpus[b.shown].recorded.traced_stacks)
    comparison.verdict += " Only one of them traced Python's stacks, which slows the CPU.";
  return comparison;
}

}  // namespace gpusol::profiling
