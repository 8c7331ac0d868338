#include <fmt/ranges.h>

#include <ranges>

#include "views/tui/table.hpp"
#include "views/tui/wording.hpp"

namespace gpusol::tui {
namespace {

constexpr std::string_view unseen = "(not visible from here)";

const Process* only_process(const FrameUsage& usage, Grouping grouping) {
  return grouping == Grouping::Process ? usage.processes.front() : nullptr;
}

std::string id_of(const FrameUsage& usage, Grouping grouping) {
  const Process* process = only_process(usage, grouping);
  return process != nullptr ? fmt::format("{} {}", process->pid, (*usage.gpus.begin())->id)
                            : "/" + usage.name;
}

// Figures sort from the highest down, with the missing last, and names from the first.
using SortKey = std::pair<double, std::string_view>;
SortKey by(Reading reading) { return {-reading.value_or(-1), {}}; }
SortKey by(std::string_view name) { return {0, name}; }

enum SortColumn : std::uint8_t {
  Compute,
  Memory,
  Busy,
  GpuMemory,
  Cpu,
  Ram,
  Command,
  Pid,
  User,
  GpuIndex,
  SortCount
};

SortKey key_of(const FrameUsage& usage, Grouping grouping, int column) {
  const Process* process = only_process(usage, grouping);
  switch (column) {
    case Compute: return by(usage.compute_sol_pct);
    case Memory: return by(usage.memory_sol_pct);
    case Busy: return by(usage.busy_pct);
    case GpuMemory: return by(usage.gpu_memory_bytes);
    case Cpu: return by(usage.cpu_cores);
    case Ram: return by(usage.memory_bytes);
    case Pid: return {process != nullptr ? process->pid : -static_cast<int>(usage.processes.size()), {}};
    case GpuIndex: return {usage.gpus.empty() ? 1e9 : (*usage.gpus.begin())->index.value_or(0), {}};
    default:
      return process == nullptr ? by(usage.name) : by(column == User ? process->user : process->command);
  }
}

bool matches(const FrameUsage& usage, std::string_view filter) {
  const auto has = [&](std::string_view text) {
    const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
    return std::ranges::contains_subrange(text, filter, {}, lower, lower);
  };
  return has(usage.name) || std::ranges::any_of(usage.processes, [&](const Process* process) {
           return has(process->command) || has(process->user) || has(process->workload) ||
                  has(fmt::to_string(process->pid));
         });
}

std::vector<FrameUsage> process_rows(const Frame& frame, const ProcessTableState& choices,
                                     Grouping grouping) {
  auto rows = usage_by(grouping, frame);
  std::erase_if(rows, [&](const FrameUsage& usage) { return !matches(usage, choices.filter); });
  std::ranges::stable_sort(rows, [&](const FrameUsage& left, const FrameUsage& right) {
    const auto keys = [&](const FrameUsage& usage) {
      return std::pair{key_of(usage, grouping, choices.sort_column), by(usage.gpu_memory_bytes)};
    };
    return choices.reversed ? keys(right) < keys(left) : keys(left) < keys(right);
  });
  return rows;
}

// One decimal, so that the shares can be seen to add up.
Line share(const FrameUsage& usage, Reading share_pct, Style style, bool lower_bound = false) {
  if (!share_pct) return figure("-");
  return Line{fmt::format("{}{}", usage.is_estimate ? "≈" : "", lower_bound ? "≥" : ""), Style::Dim}.add(
      fixed(share_pct, 1) + '%', style);
}

std::string gpus_of(const FrameUsage& usage) {
  if (usage.gpus.empty()) return "-";
  const auto labels =
      usage.gpus | std::views::transform([](const Gpu* gpu) { return gpu_label(gpu->index, gpu->id); });
  if (usage.instance_id) return slice_id(labels.front(), *usage.instance_id);
  return usage.gpus.size() > 3 ? counted(usage.gpus.size(), "GPU") : fmt::to_string(fmt::join(labels, ","));
}

Line name_of_group(const FrameUsage& usage, Grouping grouping) {
  if (usage.name.empty()) return {unseen, Style::Dim};
  if (grouping == Grouping::User || usage.workloads.empty()) return {usage.name};
  const Workload& workload = *usage.workloads.front();
  return Line{usage.name}.add(
      fmt::format(" {}", workload.name.empty() ? workload.user : workload.name + ", " + workload.user),
      Style::Dim);
}

std::vector<Column> process_columns(const std::vector<FrameUsage>& rows, const ProcessTableState& choices,
                                    Grouping grouping) {
  const auto title = [&](std::string_view text, SortColumn column) {
    const bool sorts = column == choices.sort_column;
    const std::string_view arrow = choices.reversed ? "▲" : "▼";
    return Line{text, sorts ? Style::Strong : Style::Dim}
        .add(sorts ? arrow : "", Style::Key)
        .lead_to({Action::PickColumn, column});
  };
  const auto cell = [&rows](auto make) {
    return [&rows, make](std::size_t row, int) { return make(rows[row]); };
  };
  const bool is_group = grouping != Grouping::Process;
  const int more = is_group ? 3 : 0;
  const auto use = [is_group](const std::string& used, const std::string& limit) {
    return with_limit(used, is_group ? limit : "-");
  };
  const int gpu_width =
      std::ranges::any_of(rows, [](const FrameUsage& usage) { return usage.instance_id.has_value(); }) ? 6
                                                                                                       : 4;

  std::vector<Column> columns{
      {title("GPU", GpuIndex), is_group ? 7 : gpu_width, 9,
       cell([](const FrameUsage& u) { return figure(gpus_of(u)); })},
      {title("Compute", Compute), 8, 8, cell([](const FrameUsage& u) {
         return share(u, u.compute_sol_pct, Style::Compute, u.compute_lower_bound);
       })},
      {title("Memory", Memory), 7, 5,
       cell([](const FrameUsage& u) { return share(u, u.memory_sol_pct, Style::Memory); })},
      {title("Busy", Busy), 7, is_group ? 4 : 1,
       cell([](const FrameUsage& u) { return share(u, u.busy_pct, Style::Plain); })},
      {title("GPU GiB", GpuMemory), is_group ? 9 : 8, 7, cell([=](const FrameUsage& u) {
         return use(gibibytes(u.gpu_memory_bytes), gibibytes(u.gpu_memory_total_bytes));
       })},
      {title("Cores", Cpu), 6 + more, 3,
       cell([=](const FrameUsage& u) { return use(fixed(u.cpu_cores, 1), rounded(u.cpu_allocated_cores)); })},
      {title("RAM GiB", Ram), is_group ? 9 : 8, 2, cell([=](const FrameUsage& u) {
         return use(gibibytes(u.memory_bytes), gibibytes(u.memory_allocated_bytes));
       })},
  };
  if (is_group) {
    columns.emplace(columns.begin(), title("Processes", Pid), 10, 0,
                    cell([](const FrameUsage& u) { return Line{fmt::to_string(u.processes.size())}; }));
    columns.emplace(columns.begin(), title(grouping == Grouping::User ? "User" : "Workload", Command), 13, 10,
                    cell([=](const FrameUsage& u) { return name_of_group(u, grouping); }), 1, 50);
    return columns;
  }
  const auto of_process = [&](auto make) {
    return cell([make](const FrameUsage& u) { return make(*u.processes.front()); });
  };
  const auto name = [](const std::string& text) { return figure(text.empty() ? "-" : text); };
  columns.emplace(columns.begin(), title("User", User), 8, 6,
                  of_process([=](const Process& p) { return name(p.user); }), 1, 12);
  columns.emplace(columns.begin(), title("PID", Pid), 7, 11,
                  of_process([](const Process& p) { return Line{fmt::to_string(p.pid)}; }));
  columns.emplace_back(Line{"Workload", Style::Dim}, 16, 0,
                       of_process([=](const Process& p) { return name(p.workload); }), 1, 24);
  columns.emplace_back(title("Command", Command), 18, 10, of_process([](const Process& p) {
                         return p.resolved ? Line{p.command} : Line{unseen, Style::Dim};
                       }),
                       6);
  return columns;
}

// The cursor stays with its process while the rows change places.
void place_cursor(ProcessTableState& choices, const std::vector<FrameUsage>& rows, Grouping grouping,
                  int shown) {
  RowCursor& cursor = choices.cursor;
  const auto count = static_cast<int>(rows.size());
  const auto same =
      std::ranges::find(rows, cursor.id, [&](const FrameUsage& usage) { return id_of(usage, grouping); });
  cursor.row = same != rows.end() ? static_cast<int>(same - rows.begin())
                                  : std::max(0, std::min(cursor.row, count - 1));
  cursor.first_shown = first_row_shown(cursor.first_shown, cursor.row, shown, count);
  choices.chosen.reset();
  if (rows.empty()) return;
  const FrameUsage& chosen = rows[cursor.row];
  cursor.id = id_of(chosen, grouping);
  if (!chosen.gpus.empty()) choices.chosen_gpu = (*chosen.gpus.begin())->id;
  if (const Process* process = only_process(chosen, grouping)) choices.chosen = *process;
}

}  // namespace

int process_sort_count() { return SortCount; }

Element process_table(const Page& page, int height, bool has_cursor) {
  ProcessTableState& choices = page.choices.processes;
  const bool has_only_workloads = page.frame().processes.empty() && !page.frame().workloads.empty();
  const Grouping grouping =
      has_only_workloads ? std::max(choices.grouping, Grouping::Workload) : choices.grouping;
  const auto rows = process_rows(page.frame(), choices, grouping);
  const auto count = static_cast<int>(rows.size());
  const int shown = std::clamp(height - Painter::panel_height - 1, 0, count);
  if (has_cursor) place_cursor(choices, rows, grouping, std::max(shown, 1));
  const int first = has_cursor ? choices.cursor.first_shown : 0;

  const Table table{process_columns(rows, choices, grouping), page.inner_width()};
  Lines lines{table.heading()};
  for (int row = first; row < first + shown; ++row)
    lines.push_back(std::move(
        table.row(row).lead_to({Action::PickRow, row}).choose(has_cursor && row == choices.cursor.row)));
  if (rows.empty()) {
    lines.emplace_back(
        choices.filter.empty() ? "No process is listed on any GPU." : "Nothing matches the filter.",
        Style::Dim);
  }

  constexpr std::array names{"Processes", "Workloads: used/allocated", "Users: used/allocated"};
  Titles titles{{names.at(std::to_underlying(grouping)), Style::Strong}, range_shown(first, shown, count)};
  if (!choices.filter.empty()) titles.left.add(fmt::format(" with '{}'", choices.filter), Style::Key);
  if (std::ranges::any_of(rows, &FrameUsage::is_estimate))
    titles.bottom = {"≈ estimate: a shared GPU's SOL, split by busy time", Style::Dim};
  return page.painter.panel(std::move(titles), std::move(lines));
}

}  // namespace gpusol::tui
