#include "views/text/report.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/utf8.hpp"
#include "model/throttle.hpp"
#include "views/text/findings.hpp"
#include "views/text/not_checked.hpp"
#include "views/text/notices.hpp"
#include "views/text/sentences.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

using R = GpuReadings;

constexpr std::size_t max_gpus_in_detail = 16;
constexpr std::size_t max_workloads_in_detail = 16;
constexpr std::size_t sparkline_width = 56;

template <class Owner>
struct Shown {
  std::string_view label;
  Reading Owner::* field;
};

// The first five are the signals that are kept over time, in their order.
constexpr auto shown_gpu_metrics = std::to_array<Shown<R>>({
    {"Busy", &R::busy_pct},
    {"Compute SOL", &R::compute_sol_pct},
    {"Memory SOL", &R::memory_sol_pct},
    {"Memory used", &R::memory_used_bytes},
    {"Power", &R::power_w},
    {"Memory free", &R::memory_free_bytes},
    {"Memory busy", &R::memory_busy_pct},
    {"SM active", &R::sm_active_pct},
    {"Occupancy", &R::occupancy_pct},
    {"Tensor pipe", &R::tensor_pct},
    {"FP16 pipe", &R::fp16_pct},
    {"FP32 pipe", &R::fp32_pct},
    {"FP64 pipe", &R::fp64_pct},
    {"Integer pipe", &R::int_pct},
    {"L2 cache", &R::l2_pct},
    {"L1 cache", &R::l1_pct},
    {"DRAM traffic", &R::dram_bytes_per_s},
    {"TFLOP/s, est.", &R::estimated_tflops},
    {"Temperature", &R::temperature_c},
    {"SM clock", &R::sm_clock_mhz},
    {"PCIe in", &R::pcie_rx_bytes_per_s},
    {"PCIe out", &R::pcie_tx_bytes_per_s},
    {"NVLink in", &R::nvlink_rx_bytes_per_s},
    {"NVLink out", &R::nvlink_tx_bytes_per_s},
});

constexpr auto shown_host_metrics = std::to_array<Shown<HostReadings>>({
    {"CPU cores", &HostReadings::cpu_used_cores},
    {"CPU pressure", &HostReadings::cpu_pressure_pct},
    {"Memory used", &HostReadings::memory_used_bytes},
    {"Network in", &HostReadings::rx_bytes_per_s},
    {"Network out", &HostReadings::tx_bytes_per_s},
    {"Storage read", &HostReadings::read_bytes_per_s},
    {"Storage written", &HostReadings::write_bytes_per_s},
    {"Storage pressure", &HostReadings::storage_pressure_pct},
});

constexpr auto shown_workload_metrics = std::to_array<Shown<WorkloadReadings>>({
    {"CPU cores", &WorkloadReadings::cpu_used_cores},
    {"  allocated", &WorkloadReadings::cpu_allocated_cores},
    {"  throttled", &WorkloadReadings::cpu_throttled_pct},
    {"Memory used", &WorkloadReadings::memory_used_bytes},
    {"  allocated", &WorkloadReadings::memory_allocated_bytes},
    {"Network in", &WorkloadReadings::rx_bytes_per_s},
    {"Network out", &WorkloadReadings::tx_bytes_per_s},
    {"Storage read", &WorkloadReadings::read_bytes_per_s},
    {"Storage written", &WorkloadReadings::write_bytes_per_s},
});

template <class Owner>
std::string statistics_table(const auto& shown, std::span<const Metric<Owner>> metrics,
                             std::span<const Distribution> distributions) {
  TextTable table{{{"", TextTable::Kind::Name}, {"mean"}, {"min"}, {"p50"}, {"p95"}, {"max"}}, 2};
  for (const auto& [label, field] : shown) {
    const auto position = std::ranges::find(metrics, field, &Metric<Owner>::field) - metrics.begin();
    const Distribution& values = distributions[position];
    if (values.rollup().empty()) continue;
    std::vector<std::string> cells{fmt::format("{:<13}", label)};
    for (const Reading value : {values.rollup().mean(), values.rollup().min(), values.quantile(0.5),
                                values.quantile(0.95), values.rollup().max()}) {
      cells.push_back(fmt::format("{:>9}", with_unit(value, metrics[position].unit)));
    }
    table.add_row(std::move(cells));
  }
  return table.render();
}

std::string sparklines(const DeviceSummary& device, const RunSummary& summary) {
  std::string text;
  const GpuSeries* series = summary.series().find(device.id);
  if (device.samples < 3 || series == nullptr) return text;
  for (std::size_t signal = 0; signal < signal::charted_count; ++signal) {
    const auto& shown = shown_gpu_metrics.at(signal);
    if (!device.has(shown.field)) continue;
    const Unit unit = gpu_metrics.at(gpu_metric_index(shown.field)).unit;
    const GpuField capacity = unit == Unit::Bytes ? &R::memory_total_bytes : &R::power_limit_w;
    const double top = unit == Unit::Percent ? 100
                                             : std::max(device.metric(capacity).rollup().max().value_or(0),
                                                        *device.metric(shown.field).rollup().max());
    text += fmt::format(
        "  {:<12} {} {}\n", shown.label,
        sparkline(series->downsampled.parts(signal, summary.series().span(), sparkline_width), top),
        unit == Unit::Percent ? "100%" : with_unit(top, unit));
  }
  return text;
}

std::string waterfall_lines(const Waterfall& waterfall) {
  std::string text;
  for (const auto& [name, meaning, share] : waterfall_rows(waterfall))
    text += fmt::format("    {:<10} {:>6} {} {}\n", name, with_unit(share, Unit::Percent), bar(share, 20),
                        meaning);
  return text.empty() ? text : "  Where the peak went\n" + text;
}

std::string gpu_events(const GpuSummary& gpu) {
  std::string text;
  if (gpu.lost > Seconds::zero()) text += fmt::format("  Lost for {}.\n", duration(gpu.lost));
  if (gpu.stalled > Seconds::zero()) text += fmt::format("  Stalled for {}.\n", duration(gpu.stalled));
  for (const auto& [bit, time] : gpu.throttled) {
    text += fmt::format("  Clock held back by {} for {} of the time.\n", throttle_name(bit),
                        percent(100 * time / gpu.throttle_known));
  }
  if (!gpu.assumed_precisions.empty())
    text +=
        fmt::format("  TFLOP/s is an estimate that assumes {}.\n", fmt::join(gpu.assumed_precisions, " or "));
  if (gpu.energy_j) text += fmt::format("  Energy used: {:.4g} Wh.\n", *gpu.energy_j / 3600);
  return text;
}

std::string device_section(std::string_view label, const DeviceSummary& device, const RunSummary& summary,
                           const std::string& events) {
  const auto facts =
      fmt::format("{}, covering {}", counted(device.samples, "sample"), duration(device.covered));
  std::string text =
      wrapped("", fmt::format("GPU {}: {}{}", label,
                              device.name.empty() ? "" : shortened(device.name, 40) + ", ", facts));
  for (const auto& part : {statistics_table<R>(shown_gpu_metrics, gpu_metrics, device.metrics),
                           sparklines(device, summary), waterfall_lines(device.waterfall.result()), events}) {
    if (!part.empty()) text.append(part).append("\n");
  }
  return text.ends_with("\n\n") ? text : text + '\n';
}

// The node is named only where there are several.
std::string label_of(const GpuSummary& gpu, bool with_node) {
  const auto label = gpu_label(gpu.index, gpu.id);
  return with_node ? gpu_id(base_name(gpu.node), label) : label;
}

std::string overview(const std::vector<const GpuSummary*>& gpus, bool with_node) {
  TextTable table{{{"GPU", TextTable::Kind::Name},
                   {"Name", TextTable::Kind::Name},
                   {"Busy"},
                   {"Compute SOL"},
                   {"Memory SOL"},
                   {"Peak GiB"}}};
  const auto add = [&](std::string label, const DeviceSummary& device) {
    const auto mean = [&](GpuField field) { return device.metric(field).rollup().mean(); };
    const auto peak = [&](GpuField field) { return gibibytes(device.metric(field).rollup().max()); };
    table.add_row({std::move(label), std::string{short_gpu_name(device.name)}, percent(mean(&R::busy_pct)),
                   compute_sol(mean(&R::compute_sol_pct), device.compute_lower_bound),
                   percent(mean(&R::memory_sol_pct)),
                   out_of(peak(&R::memory_used_bytes), peak(&R::memory_total_bytes))});
  };
  for (const auto* gpu : gpus) {
    add(label_of(*gpu, with_node), *gpu);
    for (const auto& [instance, slice] : gpu->slices) add(fmt::format("└ gi{}", instance), slice);
  }
  return gpus.empty() ? "" : table.render() + '\n';
}

std::string gpu_sections(const std::vector<const GpuSummary*>& gpus, const RunSummary& summary,
                         bool with_node) {
  if (gpus.size() > max_gpus_in_detail)
    return "Choose GPUs with --devices to see their details, or use --json.\n\n";
  std::string text;
  for (const auto* gpu : gpus) {
    const auto label = label_of(*gpu, with_node);
    text += device_section(label, *gpu, summary, gpu_events(*gpu));
    for (const auto& [instance, slice] : gpu->slices)
      text += device_section(slice_id(label, instance), slice, summary, "");
  }
  return text;
}

std::string host_sections(const RunSummary& summary) {
  std::string text;
  for (const auto& [name, node] : summary.nodes()) {
    text += wrapped("", "Host " + name) +
            statistics_table<HostReadings>(shown_host_metrics, host_metrics, node.metrics) + '\n';
  }
  for (const auto& workload :
       summary.workloads() | std::views::values | std::views::take(max_workloads_in_detail)) {
    const Workload& who = workload.identity;
    const auto known = std::array{who.id, who.id.ends_with('/' + who.name) ? "" : who.name, who.user,
                                  counted(who.gpus.size(), "GPU")};
    text += wrapped("Workload ", fmt::to_string(fmt::join(
                                     known | std::views::filter(std::not_fn(&std::string::empty)), ", ")));
    text +=
        statistics_table<WorkloadReadings>(shown_workload_metrics, workload_metrics, workload.metrics) + '\n';
  }
  if (const auto count = summary.workloads().size(); count > max_workloads_in_detail) {
    text += fmt::format("--json has {} more.\n\n", counted(count - max_workloads_in_detail, "workload"));
  }
  return text;
}

}  // namespace

std::string report_text(const Report& report, const TimeFormat& format, bool explains) {
  const auto gpus = report.summary.gpus();
  const bool with_node = !gpus.empty() && gpus.front()->node != gpus.back()->node;
  // Which of a file's runs this is bears on all that follows.
  Notices first;
  Notices later;
  for (const Note& note : report.notices.notes)
    (note.id == "several-runs" ? first : later).notes.push_back(note);
  std::string text = coverage_line(report, format) + '\n' + notices_text(first) + '\n' +
                     conclusions_text(report, format) + overview(gpus, with_node);
  if (!later.notes.empty()) text += notices_text(later) + '\n';
  text += gpu_sections(gpus, report.summary, with_node) + host_sections(report.summary);
  if (!gpus.empty() && !report.diagnosis.not_checked.empty())
    text += not_checked_text(report.diagnosis.not_checked, explains) + '\n';
  text += notices_text({.warnings = report.notices.warnings});
  while (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace gpusol
