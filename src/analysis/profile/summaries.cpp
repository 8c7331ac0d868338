#include "analysis/profile/summaries.hpp"

#include "analysis/profile/kernel_groups.hpp"

namespace gpusol::profiling {
namespace {

// Nsight Compute's own guide calls a kernel with both figures under 60% bound by latency.
std::string_view limiter_of(const Sol& sol, Reading waves) {
  if (sol.highest().value_or(0) >= 60) return sol.highest() == sol.compute_pct ? "compute" : "memory";
  if (!sol.compute_pct || !sol.memory_pct) return {};
  return waves.value_or(1) < 1 ? "too-small" : "latency";
}

void sort_and_sum_kernels(GpuProfile& profile) {
  for (KernelRow& row : profile.kernels) {
    row.short_name = short_kernel_name(row.name);
    row.steady_ns = row.ns;
    profile.kernel_count += row.calls;
    profile.kernel_ns += row.ns;
  }
  std::ranges::stable_sort(profile.kernels, std::greater{}, &KernelRow::ns);
}

}  // namespace

void add_measured_kernels(const Trace& trace, GpuProfile& profile) {
  struct Sum {
    KernelRow row{.sol = {0.0, 0.0}, .dram_pct = 0.0};  // Each launch counts by its time.
    Reading waves = 0.0;
    double longest_ns = -1;
  };
  std::map<NameId, Sum> sums;
  for (const MeasuredLaunch& launch : trace.measured) {
    if (launch.device != profile.device) continue;
    auto& [row, waves, longest_ns] = sums[launch.name];
    const double ns = *launch.ns;
    row.calls += 1;
    row.ns += ns;
    row.sol = {row.sol.compute_pct + launch.compute_pct.times(ns),
               row.sol.memory_pct + launch.memory_pct.times(ns)};
    row.dram_pct = row.dram_pct + launch.dram_pct.times(ns);
    waves = waves + launch.waves.times(ns);
    if (ns <= longest_ns) continue;
    longest_ns = ns;
    row.hint = trace.names[launch.hint];
    row.speedup_pct = launch.speedup_pct;
  }
  for (auto& [name, sum] : sums) {
    KernelRow& row = sum.row;
    row.name = trace.names[name];
    row.sol = {row.sol.compute_pct.times(1 / row.ns), row.sol.memory_pct.times(1 / row.ns)};
    row.dram_pct = row.dram_pct.times(1 / row.ns);
    row.limiter = limiter_of(row.sol, sum.waves.times(1 / row.ns));
    profile.kernels.push_back(std::move(row));
  }
  profile.recorded.counters = true;
  sort_and_sum_kernels(profile);
}

void add_totals(const Trace& trace, GpuProfile& profile) {
  std::set<NameId> seen;
  for (const Total& total : trace.totals) {
    // Two reports in one output can list the same kernel.
    if (!seen.insert(total.name).second) continue;
    const std::string name{trace.names[total.name]};
    if (total.of == Total::Of::Kernel) {
      profile.kernels.push_back({.name = name, .calls = total.calls, .ns = total.ns});
    } else if (total.of == Total::Of::Copy) {
      if (!name.contains("memset")) {
        profile.copies.push_back({.direction = total.direction,
                                  .calls = static_cast<std::size_t>(total.calls),
                                  .ns = total.ns,
                                  .bytes = {}});
      }
    } else {
      profile.cpu.push_back({name, total.ns});
      profile.cpu_ns += total.ns;
    }
  }
  std::ranges::stable_sort(profile.cpu, std::greater{}, &PlaceTime::ns);
  std::ranges::stable_sort(profile.copies, std::greater{}, &CopyRow::ns);
  sort_and_sum_kernels(profile);
}

void group_kernels_by_name(GpuProfile& profile) {
  KernelClassifier classifier;
  const auto add = [](KernelGroup& group, const KernelRow& row, double saving_share) {
    if (group.time.subject.empty()) group.time.subject = row.name;
    group.time.ns += row.ns;
    group.time.count += static_cast<std::size_t>(row.calls);
    group.saving_ns += row.ns * saving_share;
  };
  for (const KernelRow& row : profile.kernels) {
    const KernelTraits traits = classifier.traits_of(row.name);
    if (traits.is_fp32_product) add(profile.steady.fp32, row, fp32_saving(profile.chip));
    if (traits.is_misaligned) add(profile.steady.misaligned, row, 1 - (row.sol.highest().value_or(0) / 100));
    if (traits.is_matrix_vector && !profile.recorded.counters) add(profile.steady.matrix_vector, row, 0);
  }
  profile.steady.misaligned.time.subject.clear();  // It would be taken for a shape.
}

}  // namespace gpusol::profiling
