#include <ranges>

#include "analysis/plan/naming.hpp"
#include "model/sol.hpp"
#include "views/tui/table.hpp"
#include "views/tui/wording.hpp"

namespace gpusol::tui {
namespace {

struct FleetRow {
  std::string name, node, gpu;
  double gpus = 0;
  Rollup busy, compute, memory;
  Reading unused;
  std::string_view finding;
  std::optional<Severity> severity;
  double unread = 0;  ///< GPUs without a load.
  bool is_silent = false, is_lower_bound = false;

  // A mean over only some of them would pass for one over all.
  [[nodiscard]] Reading mean(Rollup FleetRow::* field) const {
    return (this->*field).covered().count() > gpus - 0.01 ? (this->*field).mean() : Reading{};
  }

  void note(std::string_view title, Severity level) {
    if (level > severity) std::tie(finding, severity) = std::tie(title, level);
  }

  // SMs without work, or without that counter time without a kernel. A low SOL alone is no waste.
  void add(const Snapshot& snapshot, const Gpu& own, double share, bool is_late) {
    if (node.empty()) std::tie(node, gpu) = std::tie(snapshot.frame.node, own.id);
    gpus += share;
    is_silent = is_silent || is_late;
    if (is_late) return;
    if (const Fault* fault = worst_fault(snapshot.faults, own.id);
        health_status_of(fault) == HealthStatus::Fail)
      note(fault->id, Severity::Critical);
    const GpuReadings& r = own.readings;
    for (const auto& [rollup, value] :
         {std::pair{&busy, r.busy_pct}, {&compute, r.compute_sol_pct}, {&memory, r.memory_sol_pct}}) {
      if (value) rollup->add(*value, Seconds{share});
    }
    is_lower_bound = is_lower_bound || (r.compute_sol_pct && compute_is_lower_bound(r));
    if (const Reading load = r.sm_active_pct.or_else(r.busy_pct)) {
      unused = unused.value_or(0) + (share * (1 - (*load / 100)));
    } else {
      unread += share;
    }
    for (const Finding& other : snapshot.findings) {
      if (concerns(other, own)) note(other.title, other.severity);
    }
  }
};

std::vector<FleetRow> fleet_rows(const Page& page) {
  const auto snapshots = page.data.timeline->all_at(page.data.is_paused ? page.frame().time : Time::max());
  const Time newest = std::ranges::max(
      snapshots | std::views::transform([](const Snapshot* snapshot) { return snapshot->frame.time; }));
  std::map<std::string, FleetRow> rows;
  for (const Snapshot* snapshot : snapshots) {
    const Frame& frame = snapshot->frame;
    const bool is_late = newest - frame.time > (2 * frame.interval) + Seconds{10};
    for (const Gpu& gpu : frame.gpus) {
      auto holders = frame.workloads | std::views::filter([&](const Workload& workload) {
                       return std::ranges::contains(workload.gpus, gpu.id);
                     });
      const auto count = static_cast<double>(std::ranges::distance(holders));
      if (!page.choices.fleet.by_workload || count == 0) {
        rows[page.choices.fleet.by_workload ? "(no workload)" : frame.node].add(*snapshot, gpu, 1, is_late);
        continue;
      }
      for (const Workload& holder : holders)
        rows[planning::name_group(planning::GroupBy::Workload, frame.node, holder).name].add(
            *snapshot, gpu, 1 / count, is_late);
    }
  }
  std::vector<FleetRow> ranked;
  ranked.reserve(rows.size());
  for (auto& [name, row] : rows) ranked.emplace_back(std::move(row)).name = name;
  std::ranges::stable_sort(ranked, std::greater{},
                           [](const FleetRow& row) { return row.unused.value_or(-1); });
  return ranked;
}

}  // namespace

Element fleet(const Page& page) {
  FleetState& choices = page.choices.fleet;
  const std::vector<FleetRow> rows = fleet_rows(page);
  const auto count = static_cast<int>(rows.size());
  const int shown = std::clamp(page.height - Painter::panel_height - 1, 0, count);
  RowCursor& cursor = choices.cursor;
  cursor.row = std::max(0, std::min(cursor.row, count - 1));
  cursor.first_shown = first_row_shown(cursor.first_shown, cursor.row, std::max(shown, 1), count);
  if (count > 0)
    std::tie(choices.chosen_node, choices.chosen_gpu) = std::tie(rows[cursor.row].node, rows[cursor.row].gpu);

  const auto cell = [&rows](auto make) {
    return [&rows, make](std::size_t row, int) { return make(rows[row]); };
  };
  const auto share = [&](Rollup FleetRow::* field, Style style) {
    return [&rows, field, style](std::size_t row, int width) {
      const Reading mean = rows[row].mean(field);
      const std::string text = compute_sol(mean, field == &FleetRow::compute && rows[row].is_lower_bound);
      return meter(mean, width - 6, style).fit(width - 6).add(figure(text, style).fit_right(6));
    };
  };
  const Table table{
      {{{choices.by_workload ? "Workload" : "Node", Style::Dim},
        14,
        9,
        cell([](const FleetRow& row) { return Line{row.name}; }),
        2,
        40},
       {{"GPUs", Style::Dim}, 4, 6, cell([](const FleetRow& row) {
          return Line{fixed(row.gpus, row.gpus == std::round(row.gpus) ? 0 : 1)};
        })},
       {{"Unused", Style::Strong}, 6, 8, cell([](const FleetRow& row) {
          return figure((row.unused && row.unread > 0 ? "≥" : "") + fixed(row.unused, 1), Style::Strong);
        })},
       {{"Compute SOL", Style::Compute}, 11, 5, share(&FleetRow::compute, Style::Compute), 1, 24},
       {{"Memory SOL", Style::Memory}, 11, 3, share(&FleetRow::memory, Style::Memory), 1, 24},
       {{"Busy", Style::Dim}, 4, 4, cell([](const FleetRow& row) {
          return figure(percent(row.mean(&FleetRow::busy)), Style::Busy);
        })},
       {{"Finding", Style::Dim},
        19,
        2,
        cell([](const FleetRow& row) {
          return row.is_silent ? Line{"no recent data", Style::Critical} : Line{row.finding};
        }),
        1,
        24}},
      page.inner_width()};
  Lines lines{table.heading()};
  for (int row = cursor.first_shown; row < cursor.first_shown + shown; ++row)
    lines.push_back(std::move(table.row(row).lead_to({Action::PickFleetRow, row}).choose(row == cursor.row)));
  return page.painter.panel({{counted(rows.size(), choices.by_workload ? "workload" : "node"), Style::Strong},
                             range_shown(cursor.first_shown, shown, count),
                             {"Unused: idle capacity in GPUs, by SM activity or else busy time", Style::Dim}},
                            std::move(lines));
}

}  // namespace gpusol::tui
