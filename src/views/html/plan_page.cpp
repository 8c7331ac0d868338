#include "views/html/plan_page.hpp"

#include <ranges>

#include "views/html/markup.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace {

using namespace planning;

constexpr std::size_t max_table_rows = 2000, max_sections = 100;

std::string row_of(std::string_view tag, const auto& cells) {
  std::string row = "<tr>";
  for (const std::string_view cell : cells) {
    row += std::ranges::contains(verdict_names, cell) ? html(R"(<td class="badge {0}">{0})", cell)
                                                      : html("<{}>{}", tag, cell);
  }
  return row;
}

std::string scrolling(std::string_view name, const std::string& table) {
  return html(R"(<section tabindex="0" aria-label="{}">)", name) + table + "</section>";
}

std::string code_block(std::string_view settings) {
  std::string block;
  for (const auto line : lines_of(settings)) block += escaped(line) + '\n';
  return block.empty() ? block : R"(<pre tabindex="0">)" + block + "</pre>";
}

std::string heat_map_table(const WorkloadPlan& own) {
  const Reading top = own.resources[GpuResource].allocated;
  if (own.has_finished || !top || own.covered_hours < 24 || std::ranges::all_of(own.week, std::logical_not{}))
    return {};
  std::string table = html(
      R"(<table class="heat"><caption>Mean load by hour of the week. The strongest colour is all {} GPUs.</caption><tr><td>)",
      rounded(top));
  for (int hour = 0; hour < 24; hour += 3) table += html(R"(<th colspan="3">{}:00)", hour);
  for (const auto [name, day] : std::views::zip(day_names, own.week | std::views::chunk(24))) {
    table += html("<tr><th>{}", name);
    for (const Reading load : day) {
      table += load ? html(R"(<td class="h{}" title="{} GPUs">)",
                           std::clamp<long>(std::lround(*load / *top * 8), 0, 8), rounded(load))
                    : R"(<td title="no data">)";
    }
  }
  return table + "</table>";
}

std::string workload_part(const WorkloadPlan& own, const Plan& plan, const TimeFormat& format) {
  std::string table = "<table>" + row_of("th", resource_headings);
  std::string notices;
  for (const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.mean) continue;
    table += row_of("td", resource_cells(title, resource));
    if (!resource.note.empty()) notices += html(R"(<p class="dim">{}: {}.</p>)", title, resource.note);
  }
  std::string part = html(R"(<h2>{}</h2><p class="dim">{}.</p>)", own.demand->name, kind_words(own)) +
                     scrolling("Resources", table + "</table>") + notices;
  part += "<dl>";
  for (const auto& [title, text] : plan_facts(own, plan, format))
    part += html("<dt>{}<dd>{}", title, text) + (title == "First" ? code_block(own.settings) : "");
  part += "</dl>" + heat_map_table(own);
  for (const Advice& advice : own.advice) {
    part += html(R"(<article class="{}"><h3>{}</h3><p>{}</p>)", advice.id == "scale-up" ? "warning" : "info",
                 advice.id, advice_words(advice, plan)) +
            code_block(advice.settings) + "</article>";
  }
  return part;
}

}  // namespace

std::string plan_markup(const Plan& plan, const Notices& notices, const TimeFormat& format) {
  std::string page =
      html(R"(<p class="dim">{}</p><h1>{}</h1>)", plan_span(plan, format), plan_headline(plan));
  std::string table = "<table>" + row_of("th", overview_titles(plan));
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_table_rows))
    table += row_of("td", overview_cells(own, plan));
  if (plan.workloads.size() > 1) page += scrolling("Workloads", table + "</table>");
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_sections))
    page += workload_part(own, plan, format);
  if (plan.workloads.size() > max_sections)
    page += html("<p>--json and --csv have all {}.</p>", plan.workloads.size());
  return page + section("Notes", notice_list(notices));
}

std::string plan_page(const Plan& plan, const Notices& notices, const TimeFormat& format) {
  return page_head(plan_page_start, "plan") + "<main>" + plan_markup(plan, notices, format) +
         "</main>\n</html>\n";
}

}  // namespace gpusol
