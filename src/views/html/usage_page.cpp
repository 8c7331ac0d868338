#include "views/html/usage_page.hpp"

#include <ranges>

#include "views/html/markup.hpp"
#include "views/text/usage.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_usage_page_rows = 2000;

struct HourPart {
  std::string_view name, meaning;
  double GpuHours::* field;
};

constexpr auto hour_parts = std::to_array<HourPart>({
    {"busy", "A kernel was running.", &GpuHours::busy},
    {"idle", "Somebody held the GPU, and no kernel was running.", &GpuHours::idle},
    {"unmeasured", "Somebody held the GPU, and its busy time was not read.", &GpuHours::unmeasured},
    {"unallocated", "Nobody held the GPU.", &GpuHours::unallocated},
});

/// `full` is the hours that fill the bar.
std::string hours_bar(const GpuHours& hours, double full) {
  std::string bar = R"(<div class="hours" aria-hidden="true">)";
  for (const HourPart& part : hour_parts) {
    if (hours.*part.field <= 0) continue;
    bar += html(R"(<i class="hours-{0}" style="width:{1}%" title="{2} GPU-hours {0}"></i>)", part.name,
                fixed(100 * hours.*part.field / full, 2), rounded(hours.*part.field));
  }
  return bar + "</div>";
}

std::string usage_page_row(std::string_view tag, const UsageRow& cells) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += html("<{}>{}", tag, cell);
  return row;
}

std::string usage_groups_table(const UsageReport& report, const TimeFormat& format) {
  const auto shown_hours = [&](const UsageGroup& group) {
    GpuHours hours = group.sum.hours;
    if (!report.groups_own_gpus()) hours.unallocated = 0;
    return hours;
  };
  double largest = 0;
  for (const UsageGroup& group : report.groups) largest = std::max(largest, shown_hours(group).installed());
  const auto rows = usage_group_rows(report, max_usage_page_rows);
  std::string table = R"(<section tabindex="0" aria-label="Groups"><table class="groups">)" +
                      usage_page_row("th", rows.front()) + "<td>";
  for (std::size_t at = 0; at + 1 < rows.size(); ++at) {
    table += usage_page_row("td", rows[at + 1]) + "<td>";
    if (at == max_usage_page_rows) break;
    const UsageGroup& group = report.groups[at];
    table += hours_bar(shown_hours(group), largest);
    if (!group.job) continue;
    table += html(R"(<tr><td class="dim" colspan="{}">{} {})", rows.front().size() + 1,
                  job_words(*group.job, report.clock, format),
                  group.job->main_finding ? group.job->main_finding->advice : "");
  }
  return table + "</table></section>";
}

}  // namespace

std::string usage_page(const UsageReport& report, const TimeFormat& format) {
  const std::string_view verdict = report.verdict;
  const std::size_t first_end = std::min(verdict.find(". "), verdict.size() - 1) + 1;
  std::string page = page_head(usage_page_start, "usage by " + report.by_name) +
                     html(R"(<main><p class="dim">{}</p><h1>{}</h1><p>{}</p>)", usage_span(report, format),
                          verdict.substr(0, first_end), verdict.substr(first_end));
  for (const Note& caveat : report.caveats)
    page += html(R"(<article class="warning"><p>{}</p></article>)", caveat.message);
  page += hours_bar(report.total.hours, report.total.hours.installed()) + R"(<p class="key">)";
  for (const HourPart& part : hour_parts)
    page += html(R"(<span><i class="hours-{0}"></i>{0}</span>)", part.name);
  page += R"(</p><section tabindex="0" aria-label="Totals"><table class="totals">)";
  for (bool is_first = true; const UsageRow& row : usage_total_rows(report))
    page += usage_page_row(std::exchange(is_first, false) ? "th" : "td", row);
  page += "</table></section>";
  if (!report.groups.empty())
    page += html("<h2>GPU-hours by {}</h2>", report.by_name) + usage_groups_table(report, format);
  std::string terms = "<dl>";
  for (const HourPart& part : hour_parts) terms += html("<dt>{}<dd>{}", part.name, part.meaning);
  terms += "<dt>Busy %<dd>The busy share of the allocated hours that were measured.";
  if (report.total.compute.pct() || report.total.memory.pct()) {
    terms +=
        "<dt>Compute, Memory<dd>How much of the GPU's peak arithmetic and peak bandwidth the busy hours "
        "delivered.";
  }
  if (report.has_month_before()) {
    terms += html("<dt>{}<dd>The {} hours of the month before.", report.month_before,
                  report.groups_own_gpus() ? "installed" : "allocated");
  }
  return page + section("Terms", terms + "</dl>") + section("Notes", notice_list(report.notices)) +
         "</main>\n</html>\n";
}

}  // namespace gpusol
