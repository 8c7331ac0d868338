#include "views/json/profile.hpp"

#include <ranges>

#include "analysis/profile/wording.hpp"
#include "views/json/findings.hpp"
#include "views/text/profile_tables.hpp"

namespace gpusol::profiling {
namespace {

void write_us(JsonWriter& json, std::string_view key, Reading ns) {
  json.key(key).number(ns ? *ns / 1000 : ns);
}

void write_count(JsonWriter& json, std::string_view key, std::size_t count) {
  json.key(key).number(static_cast<double>(count));
}

/// The parts that took any time. Those of many steps are divided by their number.
void write_parts(JsonWriter& json, const Split& split, double steps = 1) {
  json.key("parts").array(all_parts, [&](const PartInfo& info) {
    if (split[info.part] <= 0) return;
    json.object([&] {
      json.key("name").text(info.name);
      json.key("title").text(info.title);
      write_us(json, "time_us", split[info.part] / steps);
      json.key("share_pct").number(split.share_pct(split[info.part]));
    });
  });
}

/// The first rows of a table, each with its share of `whole_ns`.
void write_shared_rows(JsonWriter& json, const auto& rows, std::size_t max_rows, double whole_ns,
                       auto write_row) {
  json.objects(std::span{rows}.first(std::min(max_rows, rows.size())), [&](JsonWriter&, const auto& row) {
    write_row(json, row);
    json.key("share_pct").number(whole_ns > 0 ? Reading{100 * row.ns / whole_ns} : Reading{});
  });
}

Reading rate_of(Reading amount, double ns) { return ns > 0 ? amount.times(1e9 / ns) : Reading{}; }

void write_place(JsonWriter& json, const PlaceTime& place) {
  json.key("where").text(place.where);
  write_us(json, "time_us", place.ns);
}

void write_idle(JsonWriter& json, const ByPart<Loss>& losses) {
  std::vector<PartInfo> causes;
  for (const PartInfo& info : all_parts) {
    if (info.is_idle() && losses[info.part].ns > 0) causes.push_back(info);
  }
  std::ranges::stable_sort(causes, std::greater{},
                           [&](const PartInfo& info) { return losses[info.part].ns; });
  json.key("idle").objects(causes, [&](JsonWriter&, const PartInfo& info) {
    const Loss& loss = losses[info.part];
    json.key("cause").text(info.name);
    write_us(json, "time_us", loss.ns);
    json.key("where").text(loss.where());
    write_count(json, "gaps", loss.count);
    json.key("places").objects(loss.places, write_place);
  });
}

void write_split(JsonWriter& json, const Split& split) {
  json.key("time_us").object([&] {
    write_us(json, "total", split.total());
    write_us(json, "compute", split[Part::Compute]);
    write_us(json, "exposed_communication", split[Part::Communication]);
    write_us(json, "copies", split[Part::Copy]);
    write_us(json, "idle", split.idle());
  });
}

void write_steady(JsonWriter& json, const GpuProfile& gpu, bool is_per_step) {
  const Steady& steady = gpu.steady;
  write_us(json, "from_us", steady.from_ns);
  write_us(json, "to_us", steady.to_ns);
  json.key("cold_start").boolean(steady.is_cold_start);
  write_count(json, "steps", steady.steps);
  json.key("marked_by").text(steady.marked_by);
  write_us(json, "step_us",
           steady.has_whole_steps ? Reading{steady.per_step(steady.split.total())} : Reading{});
  write_split(json, steady.split);
  write_parts(json, steady.split, is_per_step ? 1 / steady.per_step(1) : 1);
  write_idle(json, steady.losses);
}

void write_step(JsonWriter& json, const StepRow& step) {
  write_us(json, "from_us", step.from_ns);
  json.key("steady").boolean(step.is_steady);
  write_split(json, step.split);
  write_parts(json, step.split);
}

void write_sol(JsonWriter& json, const Sol& sol) {
  json.key("compute_pct").number(sol.compute_pct);
  json.key("memory_pct").number(sol.memory_pct);
}

void write_kernel(JsonWriter& json, const KernelRow& row) {
  json.key("name").text(row.name);
  json.key("short_name").text(row.short_name);
  json.key("calls").number(row.calls);
  write_us(json, "time_us", row.ns);
  if (!row.sol.highest() && !row.dram_pct) return;
  json.key("sol").object([&] {
    write_sol(json, row.sol);
    json.key("dram_pct").number(row.dram_pct);
  });
  json.key("limiter").text(row.limiter);
  json.key("hint").text(row.hint);
}

void write_operator_figures(JsonWriter& json, const OperatorFigures& figures) {
  json.key("shapes").text(figures.shapes);
  write_count(json, "calls", figures.calls);
  write_us(json, "time_us", figures.ns);
  json.key("flops").number(figures.flops);
  json.key("bytes").number(figures.bytes);
  json.key("flops_per_s").number(figures.flops == 0.0 ? Reading{} : rate_of(figures.flops, figures.ns));
  json.key("bytes_per_s").number(rate_of(figures.bytes, figures.ns));
  json.key("flops_per_byte")
      .number(figures.bytes.value_or(0) > 0 ? figures.flops.times(1 / *figures.bytes) : Reading{});
  json.key("peak_flops_per_s").number(figures.peak_flops);
  json.key("sol").object([&] { write_sol(json, figures.sol); });
  json.key("where").text(figures.where);
}

void write_operator(JsonWriter& json, const OperatorRow& row) {
  json.key("name").text(row.name);
  write_operator_figures(json, row);
  json.key("by_shape").objects(row.by_shape, write_operator_figures);
}

void write_collective(JsonWriter& json, const CollectiveRow& row) {
  json.key("name").text(row.name);
  json.key("group_size")
      .integer(row.group_size > 0 ? std::optional<std::int64_t>{row.group_size} : std::nullopt);
  write_count(json, "calls", row.calls);
  write_us(json, "time_us", row.ns);
  json.key("bytes").number(row.bytes);
  json.key("bus_bytes_per_s").number(row.bus_bytes_per_s);
  json.key("best_bus_bytes_per_s").number(row.best_bus_bytes_per_s);
}

void write_copy(JsonWriter& json, const CopyRow& row) {
  constexpr std::array directions{"", "to-device", "to-host", "within", "peer"};
  json.key("direction").text(directions.at(std::to_underlying(row.direction)));
  json.key("pageable").boolean(row.is_pageable);
  write_count(json, "calls", row.calls);
  write_us(json, "time_us", row.ns);
  json.key("bytes").number(row.bytes);
  json.key("bytes_per_s").number(rate_of(row.bytes, row.ns));
  json.key("where").text(row.exposed.where());
}

void write_totals(JsonWriter& json, const GpuProfile& gpu) {
  json.key("kernel_count").number(gpu.kernel_count);
  json.key("unlinked_kernel_count").number(gpu.unlinked_kernels);
  json.key("unattributed_pct").number(gpu.unlinked_kernels.times(100 / gpu.kernel_count));
  json.key("without_operator_pct").number(gpu.without_operator_pct);
  json.key("time_us").object([&] {
    write_us(json, "span", gpu.time.span);
    write_us(json, "busy", gpu.time.busy);
    write_us(json, "idle", gpu.time.idle);
    write_us(json, "compute", gpu.time.compute);
    write_us(json, "communication", gpu.time.communication);
    write_us(json, "exposed_communication", gpu.time.exposed_communication);
    write_us(json, "memcpy", gpu.time.memcpy);
  });
  json.key("steps").object([&] {
    write_count(json, "count", gpu.step_count);
    write_us(json, "median_us", gpu.median_step_ns);
  });
  json.key("gemm").object([&] {
    json.key("calls").number(gpu.gemm.calls);
    json.key("flops").number(gpu.gemm.flops);
    write_us(json, "time_us", gpu.gemm.ns);
  });
}

void write_gpu_profile(JsonWriter& json, const GpuProfile& gpu, bool is_per_step, std::size_t max_rows) {
  json.key("id").text(gpu.id);
  json.key("label").text(gpu.label);
  json.key("file").text(gpu.file);
  json.key("format").text(gpu.format);
  json.key("rank").integer(gpu.rank);
  json.key("device").integer(gpu.device);
  json.key("name").text(gpu.name);
  json.key("peaks_of").text(gpu.chip.name);
  json.key("peak_bytes_per_s").number(gpu.chip.peak_bytes_per_s());
  write_totals(json, gpu);
  write_idle(json, gpu.losses);
  if (gpu.recorded.timeline) {
    json.key("steady").object([&] { write_steady(json, gpu, is_per_step); });
  } else {
    json.key("steady").null();
  }
  json.key("row_counts").object([&] {
    write_count(json, "each_step", gpu.steps.size());
    write_count(json, "kernels", gpu.kernels.size());
    write_count(json, "operators", gpu.operators.size());
    write_count(json, "cpu", gpu.cpu.size());
  });
  json.key("each_step").objects(std::span{gpu.steps}.first(std::min(max_rows, gpu.steps.size())), write_step);
  write_shared_rows(json.key("kernels"), gpu.kernels, max_rows, gpu.kernel_ns, write_kernel);
  write_shared_rows(json.key("operators"), gpu.operators, max_rows, gpu.kernel_ns, write_operator);
  json.key("collectives").objects(gpu.collectives, write_collective);
  json.key("copies").objects(gpu.copies, write_copy);
  write_shared_rows(json.key("cpu"), gpu.cpu, max_rows, gpu.cpu_ns, write_place);
}

void write_profile_finding(JsonWriter& json, const ProfileFinding& finding, const Profile& profile) {
  write_finding(json, finding, Clock::Relative, nullptr);
  json.key("where").text(finding.where);
  write_us(json, "saving_us", finding.saving_ns);
  json.key("per_step").boolean(finding.is_per_step);
  json.key("lost_pct").number(finding.saving_pct);
  json.key("file").text(finding.file);
  write_us(json, "look_at_us", finding.look_at_ns);
  json.key("loss").text(saving_text(finding));
  json.key("longest_case").text(viewer_hint(finding, profile));
}

void write_time_change(JsonWriter& json, const TimeChange& change) {
  json.key("name").text(change.name);
  write_us(json, "a_us", change.a_ns);
  write_us(json, "b_us", change.b_ns);
  write_us(json, "difference_us", change.difference_ns());
  json.key("change_pct").number(change.change_pct());
}

// In the form of a figure of two runs.
void write_total_change(JsonWriter& json, const ProfileComparison& comparison) {
  const TimeChange& total = comparison.total;
  json.key("metric").text(total.name);
  write_us(json, "a", total.a_ns);
  write_us(json, "b", total.b_ns);
  write_us(json, "difference", total.difference_ns());
  json.key("change_pct").number(total.change_pct());
  write_us(json, "noise", comparison.noise_ns);
  if (const auto significant = comparison.is_significant()) {
    json.key("significant").boolean(*significant);
  } else {
    json.key("significant").null();
  }
}

}  // namespace
}  // namespace gpusol::profiling

namespace gpusol {

void write_profile(JsonWriter& json, const profiling::Profile& profile, bool is_for_page) {
  using namespace profiling;
  // The GPU that stands for all has long tables, and the others share the rest of a page's rows.
  const auto rows_of = [&](const GpuProfile& gpu) -> std::size_t {
    if (!is_for_page) return SIZE_MAX;
    return &gpu == &profile.gpus[profile.shown] ? 300
                                                : std::min<std::size_t>(300, 1200 / profile.gpus.size());
  };
  json.key("verdict").text(profile.verdict);
  json.key("coverage").text(coverage_of(profile));
  json.key("main_gpu").text(profile.gpus[profile.shown].id);
  json.key("per_step").boolean(profile.is_per_step);
  json.key("parts_title").text(split_table(profile).title);
  write_parts(json, profile.split);
  json.key("gpus").objects(profile.gpus, [&](JsonWriter&, const GpuProfile& gpu) {
    write_gpu_profile(json, gpu, profile.is_per_step, rows_of(gpu));
  });
  json.key("findings").objects(profile.findings, [&](JsonWriter&, const ProfileFinding& finding) {
    write_profile_finding(json, finding, profile);
  });
  json.key("not_checked").objects(profile.not_checked, [](JsonWriter& out, const NotChecked& entry) {
    out.key("id").text(entry.id);
    out.key("gpus").texts(entry.gpus);
    out.key("reason").text(entry.reason);
  });
  write_notices(json, profile.notices);
}

std::string_view profile_json(JsonWriter& json, const profiling::Profile& profile, bool is_for_page) {
  return document(json, "profile", [&] { write_profile(json, profile, is_for_page); });
}

std::string_view profile_comparison_json(JsonWriter& json, const profiling::ProfileComparison& comparison,
                                         std::span<const std::string> names) {
  return document(json, "comparison", [&] {
    json.key("a").text(names.front());
    json.key("b").text(names.back());
    json.key("verdict").text(comparison.verdict);
    json.key("per_step").boolean(comparison.is_per_step);
    json.key("changes").objects(std::span{&comparison, 1}, profiling::write_total_change);
    json.key("parts").objects(comparison.parts, profiling::write_time_change);
    json.key("operators").objects(comparison.operators, profiling::write_time_change);
    json.key("kernels").objects(comparison.kernels, profiling::write_time_change);
    json.key("findings").object([&] {
      json.key("came").texts(comparison.came | std::views::transform(&Finding::id));
      json.key("went").texts(comparison.went | std::views::transform(&Finding::id));
      json.key("stayed").texts(comparison.stayed | std::views::transform(&Finding::id));
      json.key("not_checked").texts(comparison.undecided);
    });
    write_notices(json, {.warnings = comparison.warnings});
  });
}

}  // namespace gpusol
