#include "views/text/usage.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/utf8.hpp"
#include "views/text/notices.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_usage_text_rows = 40;

/// Its first cell is a name, and the others are figures.
using UsageRow = std::vector<std::string>;

// All of a report's hours have the same decimals, so that they can be compared at a glance.
std::string hours_cell(double hours, const UsageReport& report) {
  const double all = report.total.hours.installed();
  if (all >= 1000) return whole_number(hours);
  return fixed(hours, all >= 10 ? 1 : 3);
}

UsageRow usage_cells(const UsageGroup& group, const UsageReport& report, UsageRow& headings) {
  const GpuHours& hours = group.sum.hours;
  const auto cost = group.sum.cost();
  const bool is_priced = !report.prices.empty();
  const auto whole = [&](const GpuHours& own) {
    return report.groups_own_gpus() ? own.installed() : own.allocated();
  };
  UsageRow cells;
  headings.clear();
  const auto add = [&](bool is_shown, std::string heading, std::string cell) {
    if (!is_shown) return;
    headings.push_back(std::move(heading));
    cells.push_back(std::move(cell));
  };
  add(true, "By " + report.by_name, group.name);
  add(report.groups_own_gpus(), "Installed", hours_cell(hours.installed(), report));
  add(true, "Allocated", hours_cell(hours.allocated(), report));
  add(true, "Busy", hours_cell(hours.busy, report));
  add(true, "Idle", hours_cell(hours.idle, report));
  add(report.total.hours.unmeasured > 0, "Unmeasured", hours_cell(hours.unmeasured, report));
  add(true, "Busy %", percent(hours.busy_pct()));
  add(bool{report.total.compute.pct()}, "Compute", percent(group.sum.compute.pct()));
  add(bool{report.total.memory.pct()}, "Memory", percent(group.sum.memory.pct()));
  add(is_priced, "Cost", report.prices.money(cost ? whole(*cost) : Reading{}));
  add(is_priced, "Idle cost", report.prices.money(cost ? cost->idle : Reading{}));
  add(report.has_month_before(), report.month_before, hours_cell(whole(group.before.hours), report));
  return cells;
}

// The columns that say least go first.
void make_room_for_names(std::vector<UsageRow>& rows) {
  constexpr std::size_t longest_name = 36;
  for (const std::string_view heading : {"Memory", "Busy", "Unmeasured", "Compute", "Installed", "Cost"}) {
    std::size_t width = 0;
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
      const auto width_of = [&](const UsageRow& row) {
        return display_width(shortened(row[column], longest_name));
      };
      width += std::ranges::max(rows | std::views::transform(width_of)) + (column > 0 ? 2 : 0);
    }
    if (width <= page_width) return;
    const auto at = std::ranges::find(rows.front(), heading) - rows.front().begin();
    if (at == std::ssize(rows.front())) continue;
    for (UsageRow& row : rows) row.erase(row.begin() + at);
  }
}

TextTable usage_table(const UsageRow& headings) {
  std::vector<TextTable::Heading> columns;
  columns.reserve(headings.size());
  for (const std::string& title : headings)
    columns.emplace_back(title, columns.empty() ? TextTable::Kind::Name : TextTable::Kind::Figure);
  return TextTable{std::move(columns)};
}

std::string usage_span(const UsageReport& report, const TimeFormat& format) {
  if (report.clock != Clock::Utc) return fmt::format("GPU-hours over {}", duration(report.span.length()));
  return fmt::format("GPU-hours from {} to {}", format(report.span.from), format(report.span.to));
}

/// The headings, and then the installed hours and their parts, which are indented.
std::vector<UsageRow> usage_total_rows(const UsageReport& report) {
  constexpr std::array names{"Installed", "  Unallocated", "  Allocated",
                             "    Busy",  "    Idle",      "    Unmeasured"};
  std::vector<UsageRow> rows{{""}};
  for (const char* name : names) rows.push_back({name});
  const auto add_column = [&](std::string heading, const GpuHours& hours, const auto& spell) {
    rows.front().push_back(std::move(heading));
    const std::array parts{hours.installed(), hours.unallocated, hours.allocated(),
                           hours.busy,        hours.idle,        hours.unmeasured};
    for (std::size_t row = 1; const double part : parts) rows[row++].push_back(spell(part));
  };
  const auto as_hours = [&](double hours) { return hours_cell(hours, report); };
  const auto as_money = [&](double amount) { return report.prices.money(amount); };
  const GpuHours& total = report.total.hours;
  add_column("GPU-hours", total, as_hours);
  add_column("Share", total,
             [&](double hours) { return hours > 0 ? percent(100 * hours / total.installed()) : "0%"; });
  if (const auto cost = report.total.cost()) add_column("Cost", *cost, as_money);
  if (!report.has_month_before()) return rows;
  add_column("Hours in " + report.month_before, report.total_before.hours, as_hours);
  if (const auto cost = report.total_before.cost())
    add_column("Cost in " + report.month_before, *cost, as_money);
  return rows;
}

/// The headings, and then the first `count` groups. One more row has the sum of any others.
std::vector<UsageRow> usage_group_rows(const UsageReport& report, std::size_t count) {
  std::vector<UsageRow> rows(1);
  UsageRow headings;
  for (const UsageGroup& group : report.groups | std::views::take(count))
    rows.push_back(usage_cells(group, report, headings));
  if (report.groups.size() > count) {
    UsageGroup rest{counted(report.groups.size() - count, "other")};
    for (const UsageGroup& group : report.groups | std::views::drop(count)) {
      rest.sum.add(group.sum);
      rest.before.add(group.before);
    }
    rows.push_back(usage_cells(rest, report, headings));
  }
  rows.front() = std::move(headings);
  return rows;
}

std::string job_words(const JobFacts& job, Clock clock, const TimeFormat& format) {
  std::string text = job.name.empty() ? "Run" : fmt::format("'{}', run", job.name);
  if (!job.owner.empty()) text += " by " + job.owner;
  if (!job.account.empty()) text += " for " + job.account;
  text += (job.has_finished ? " from " : " since ") + frame_time(job.run.from, clock, format);
  if (job.has_finished) text += " to " + frame_time(job.run.to, clock, format);
  if (job.has_finished && !job.state.empty() && job.state != "running")
    text += fmt::format(" ({})", job.state);
  text += '.';
  if (const auto& finding = job.main_finding)
    text += fmt::format(" Main finding: {}{}.", finding->title, finding->sure ? "" : " (not sure)");
  return text;
}

}  // namespace

std::string usage_text(const UsageReport& report, const TimeFormat& format) {
  std::string text = wrapped("", usage_span(report, format)) + '\n' + wrapped("", report.verdict);
  for (const Note& caveat : report.caveats) text += wrapped("! ", caveat.message);
  const auto totals = usage_total_rows(report);
  TextTable sums = usage_table(totals.front());
  for (const UsageRow& row : totals | std::views::drop(1)) sums.add_row(row);
  text += '\n' + sums.render();

  auto rows = usage_group_rows(report, max_usage_text_rows);
  make_room_for_names(rows);
  TextTable groups = usage_table(rows.front());
  for (std::size_t at = 0; at + 1 < rows.size(); ++at) {
    groups.add_row(rows[at + 1]);
    if (const auto& job = report.groups[at].job; job && at < max_usage_text_rows)
      groups.add_note(job_words(*job, report.clock, format));
  }
  if (!report.groups.empty()) text += '\n' + groups.render();
  if (report.groups.size() > max_usage_text_rows)
    text += fmt::format("--csv and --json list all {}.\n", report.groups.size());
  const std::string notices = notices_text(report.notices);
  return notices.empty() ? text : text + '\n' + notices;
}

}  // namespace gpusol
