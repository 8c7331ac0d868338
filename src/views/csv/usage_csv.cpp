#include "views/csv/usage_csv.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/csv.hpp"

namespace gpusol {
namespace {

/// Each column's name, with the group's cell.
std::vector<std::pair<std::string_view, std::string>> usage_csv_cells(const UsageGroup& group,
                                                                      const UsageReport& report) {
  std::vector<std::pair<std::string_view, std::string>> cells{{"name", text_cell(group.name)}};
  const auto add = [&](std::string_view column, Reading value) {
    cells.emplace_back(column, number_cell(value));
  };
  const auto add_text = [&](std::string_view column, std::string_view text) {
    cells.emplace_back(column, text_cell(text));
  };
  const auto whole = [&](const GpuHours& hours) {
    return report.groups_own_gpus() ? hours.installed() : hours.allocated();
  };
  const GpuHours& hours = group.sum.hours;
  const auto cost = group.sum.cost();
  if (report.groups_own_gpus()) {
    add("installed_gpu_hours", hours.installed());
    add("unallocated_gpu_hours", hours.unallocated);
  }
  add("allocated_gpu_hours", hours.allocated());
  add("busy_gpu_hours", hours.busy);
  add("idle_gpu_hours", hours.idle);
  add("unmeasured_gpu_hours", hours.unmeasured);
  add("busy_pct", hours.busy_pct());
  add("delivered_compute_pct", group.sum.compute.pct());
  add("delivered_memory_pct", group.sum.memory.pct());
  add("cost", cost ? whole(*cost) : Reading{});
  add("idle_cost", cost ? cost->idle : Reading{});
  add_text("currency", report.prices.empty() ? "" : report.prices.currency);
  if (!report.month.empty()) {
    const bool is_known = report.has_month_before();
    const auto cost_before = group.before.cost();
    add("previous_allocated_gpu_hours", is_known ? group.before.hours.allocated() : Reading{});
    add("previous_idle_gpu_hours", is_known ? group.before.hours.idle : Reading{});
    add("previous_cost", cost_before ? whole(*cost_before) : Reading{});
  }
  if (report.by != UsageBy::Job) return cells;
  const JobFacts job = group.job.value_or(JobFacts{});
  const bool is_dated = report.clock == Clock::Utc && !job.run.empty();
  add_text("owner", job.owner);
  add_text("account", job.account);
  add_text("job_name", job.name);
  add_text("state", job.state);
  add_text("start", is_dated ? to_rfc3339(job.run.from) : "");
  add_text("end", is_dated && job.has_finished ? to_rfc3339(job.run.to) : "");
  add_text("main_finding", job.main_finding ? job.main_finding->id : "");
  return cells;
}

}  // namespace

std::string usage_csv(const UsageReport& report) {
  const auto header = usage_csv_cells({}, report);
  std::string text = fmt::format("{}\n", fmt::join(header | std::views::keys, ","));
  for (const UsageGroup& group : report.groups) {
    const auto cells = usage_csv_cells(group, report);
    text += fmt::format("{}\n", fmt::join(cells | std::views::values, ","));
  }
  return text;
}

}  // namespace gpusol
