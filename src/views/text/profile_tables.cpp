#include "views/text/profile_tables.hpp"

#include <fmt/ranges.h>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/utf8.hpp"

namespace gpusol::profiling {
namespace {

ProfileCell name_cell(std::string_view text) { return {std::string{text}, {}}; }
ProfileCell time_cell(Reading ns) { return {time_text(ns), ns}; }
ProfileCell percent_cell(Reading share) { return {percent(share), share}; }
ProfileCell share_cell(double ns, double whole_ns) { return percent_cell(100 * ns / whole_ns); }
ProfileCell count_cell(double count) { return {rounded(count), count}; }
ProfileCell count_cell(std::size_t count) { return count_cell(static_cast<double>(count)); }
ProfileCell rate_cell(Reading bytes_per_s) { return {byte_rate(bytes_per_s), bytes_per_s}; }

ProfileCell teraflops_cell(const OperatorFigures& figures) {
  const Reading tflops = figures.flops == 0.0 ? Reading{} : figures.flops.times(1e-3 / figures.ns);
  return {fixed(tflops, tflops.value_or(0) < 9.95 ? 1 : 0), tflops};
}

}  // namespace

ProfileTable split_table(const Profile& profile) {
  ProfileTable table{profile.is_per_step ? "A step's time" : "The steady time", {"Part", "Time", "Share"}};
  if (profile.gpus[profile.shown].steady.is_cold_start) table.title = "The traced time";
  for (const PartInfo& info : all_parts) {
    const double ns = profile.split[info.part];
    if (ns > 0)
      table.rows.push_back({{name_cell(info.title), time_cell(ns), share_cell(ns, profile.split.total())}});
  }
  return table;
}

ProfileTable ranks_table(const Profile& profile) {
  ProfileTable table{"GPUs side by side",
                     {"GPU", profile.is_per_step ? "Step" : "Time", "Compute", "Communication", "Exposed",
                      "Copies", "Idle"}};
  for (const GpuProfile& gpu : profile.gpus) {
    if (profile.gpus.size() < 2 || !gpu.recorded.timeline) continue;
    const Steady& steady = gpu.steady;
    auto& cells = table.rows.emplace_back().cells;
    cells.push_back({gpu.label, static_cast<double>(table.rows.size())});
    for (const double ns : {steady.split.total(), steady.split[Part::Compute], steady.communication_ns,
                            steady.split[Part::Communication], steady.split[Part::Copy], steady.split.idle()})
      cells.push_back(time_cell(profile.is_per_step ? steady.per_step(ns) : ns));
  }
  return table;
}

ProfileTable operators_table(const GpuProfile& gpu) {
  ProfileTable table{"Operators", {"Operator", "Calls", "Time", "Share", "Compute", "Memory"}};
  for (const OperatorRow& row : gpu.operators) {
    table.rows.push_back(
        {{name_cell(row.name), count_cell(row.calls), time_cell(row.ns), share_cell(row.ns, gpu.kernel_ns),
          percent_cell(row.sol.compute_pct), percent_cell(row.sol.memory_pct)},
         row.where});
  }
  if (!gpu.recorded.shapes || gpu.chip.name.empty()) table.headings.resize(4);
  return table;
}

ProfileTable shapes_table(const GpuProfile& gpu) {
  ProfileTable table{"Operators by shape",
                     {"Operator, by shape", "Time", "TFLOP/s", "Traffic", "Compute", "Memory"}};
  for (const OperatorRow& row : gpu.operators) {
    for (const OperatorFigures& own : row.by_shape) {
      if (!own.flops && !own.bytes) continue;
      table.rows.push_back({{name_cell(row.name), time_cell(own.ns), teraflops_cell(own),
                             rate_cell(own.bytes.times(1e9 / own.ns)), percent_cell(own.sol.compute_pct),
                             percent_cell(own.sol.memory_pct)},
                            own.where.empty() ? own.shapes : fmt::format("{}; {}", own.shapes, own.where)});
    }
  }
  std::ranges::stable_sort(table.rows, std::greater{},
                           [](const ProfileTable::Row& row) { return *row.cells[1].order; });
  return table;
}

ProfileTable kernels_table(const GpuProfile& gpu) {
  ProfileTable table{"Kernels", {"Kernel", "Calls", "Time", "Share"}};
  if (gpu.recorded.counters)
    table = {"Kernels", {"Kernel", "Limiter", "Calls", "Time", "Compute", "Memory", "DRAM"}, 2};
  for (const KernelRow& row : gpu.kernels) {
    auto& [cells, detail] = table.rows.emplace_back();
    detail = row.name == row.short_name ? "" : row.name;
    cells = {name_cell(row.short_name), count_cell(row.calls), time_cell(row.ns),
             share_cell(row.ns, gpu.kernel_ns)};
    if (!gpu.recorded.counters) continue;
    cells = {cells[0],
             name_cell(row.limiter.empty() ? dash : row.limiter),
             cells[1],
             cells[2],
             percent_cell(row.sol.compute_pct),
             percent_cell(row.sol.memory_pct),
             percent_cell(row.dram_pct)};
  }
  return table;
}

ProfileTable collectives_table(const GpuProfile& gpu) {
  ProfileTable table{"Collectives",
                     {"Collective", "Ranks", "Calls", "Time", "Data", "Bus rate", "Best call"}};
  for (const CollectiveRow& row : gpu.collectives) {
    table.rows.push_back({{name_cell(row.name),
                           row.group_size > 0 ? count_cell(std::size_t{row.group_size}) : name_cell(dash),
                           count_cell(row.calls),
                           time_cell(row.ns),
                           {bytes_text(row.bytes), row.bytes},
                           rate_cell(row.bus_bytes_per_s),
                           rate_cell(row.best_bus_bytes_per_s)}});
  }
  return table;
}

ProfileTable copies_table(const GpuProfile& gpu) {
  ProfileTable table{"Copies", {"Copy", "Calls", "Time", "Data", "Rate"}};
  for (const CopyRow& row : gpu.copies) {
    table.rows.push_back(
        {{name_cell(fmt::format("{}{}", direction_text(row.direction), row.is_pageable ? ", pageable" : "")),
          count_cell(row.calls),
          time_cell(row.ns),
          {bytes_text(row.bytes), row.bytes},
          rate_cell(row.bytes.times(1e9 / row.ns))},
         row.exposed.where()});
  }
  return table;
}

ProfileTable cpu_table(const GpuProfile& gpu) {
  ProfileTable table{"The CPU's time", {"Place", "Time", "Share"}};
  for (const PlaceTime& place : gpu.cpu)
    table.rows.push_back({{name_cell(place.where), time_cell(place.ns), share_cell(place.ns, gpu.cpu_ns)}});
  return table;
}

std::string coverage_of(const Profile& profile) {
  const GpuProfile& gpu = profile.gpus[profile.shown];
  std::vector<std::string> parts;
  if (profile.gpus.size() > 1) parts.push_back(counted(profile.gpus.size(), "GPU"));
  if (std::ranges::all_of(profile.gpus, [&](const GpuProfile& one) { return one.file == gpu.file; }))
    parts.emplace_back(base_name(gpu.file));
  if (!gpu.name.empty() || !gpu.chip.name.empty())
    parts.push_back(gpu.name.empty() ? gpu.chip.name : gpu.name);
  if (gpu.steady.steps > 0 && !gpu.steady.is_cold_start)
    parts.push_back(counted(gpu.steady.steps, "steady step"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string tables_preface(const Profile& profile) {
  const GpuProfile& gpu = profile.gpus[profile.shown];
  const bool has_sol =
      gpu.recorded.counters || (gpu.recorded.shapes && !gpu.operators.empty() && !gpu.chip.name.empty());
  return fmt::format("The tables below are for the whole file{}.{}",
                     profile.gpus.size() > 1 ? fmt::format(" of {}, which computes longest", gpu.label) : "",
                     has_sol ? " Compute and Memory are SOL: shares of the GPU's peaks." : "");
}

std::string circumstances_of(const ProfileFinding& finding) {
  std::string text{finding.id};
  if (!finding.sure) text += "; not sure";
  return finding.saving_ns ? text + "; " + saving_text(finding) : text;
}

std::string viewer_hint(const ProfileFinding& finding, const Profile& profile) {
  const auto gpu = std::ranges::find(profile.gpus, finding.file, &GpuProfile::file);
  if (!finding.look_at_ns || !finding.saving_ns || gpu == profile.gpus.end()) return {};
  const std::string time =
      fmt::format("{:.3f} ms after the first event{}", *finding.look_at_ns / 1e6,
                  profile.gpus.size() > 1 ? fmt::format(" of {}", base_name(finding.file)) : "");
  return gpu->format == "pytorch" ? "in Perfetto, " + time : time;
}

}  // namespace gpusol::profiling
