#include "views/html/plan_page.hpp"

#include <ranges>

#include "analysis/plan/wording.hpp"
#include "analysis/plan/words.hpp"
#include "views/html/markup.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace planning {
namespace {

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

/// A sentence, with what stands in backticks as code.
std::string prose(std::string_view text) {
  std::string markup;
  for (bool is_code = false; const auto part : text | std::views::split('`')) {
    markup += html(is_code ? "<code>{}</code>" : "{}", std::string_view{part});
    is_code = !is_code;
  }
  return markup;
}

std::string code_block(std::string_view settings) {
  std::string block;
  for (const auto line : lines_of(settings)) block += escaped(line) + '\n';
  return block.empty() ? block : R"(<pre tabindex="0">)" + block + "</pre>";
}

std::string heat_map_table(const WorkloadPlan& own) {
  const Reading top = own.resources[GpuResource].allocated;
  if (own.has_finished || top.value_or(0) <= 0 || own.covered_hours < 24 || own.week.empty()) return {};
  std::string table = html(
      R"(<table class="heat"><caption>Mean load by hour of the week. The strongest colour is {}.</caption><tr><td>)",
      amount_words(top, "GPUs"));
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

std::string action_card(const Advice& action, const Plan& plan) {
  std::string card =
      html(R"(<article class="{}"><h3>{}</h3><p><strong>{}</strong> Owner: {}.</p><p>{}</p><ol>)",
           action.id == "scale-up" ? "warning" : "info", action.title, saving_words(action, plan.options),
           owner_of(action.subject), action.summary);
  for (const Step& step : action.steps) card += "<li>" + prose(step.text) + code_block(step.settings);
  return card + "</ol></article>";
}

std::string workload_part(const WorkloadPlan& own, const Plan& plan) {
  std::string table = "<table>" + row_of("th", resource_headings);
  std::string notices;
  for (const auto [title, resource] : std::views::zip(resource_titles, own.resources)) {
    if (!resource.mean) continue;
    table += row_of("td", resource_cells(title, resource));
    if (!resource.note.empty())
      notices += html(R"(<p class="dim">{}: )", title) + prose(resource.note) + ".</p>";
  }
  std::string part = html(R"(<h2>{}</h2><p class="dim">{}</p>)", own.demand->name, description_of(own)) +
                     scrolling("Resources", table + "</table>") + notices;
  part += "<dl>";
  for (const auto& [title, text] : facts_of(own, plan)) part += html("<dt>{}<dd>{}", title, text);
  return part + "</dl>" + heat_map_table(own);
}

}  // namespace
}  // namespace planning

std::string plan_markup(const planning::Plan& plan, const Notices& notices) {
  using namespace planning;
  std::string page = html("<h1>{}</h1>", planning::headline_of(plan));
  for (const std::string& sentences : summary_of(plan)) page += html("<p>{}</p>", sentences);
  const auto actions = plan.actions();
  for (const Advice* action : actions | std::views::take(max_sections)) page += action_card(*action, plan);
  if (actions.size() > max_sections)
    page += html("<p>The plan's JSON has all {} actions.</p>", actions.size());
  std::string table = "<table>" + row_of("th", overview_headings);
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_table_rows))
    table += row_of("td", overview_cells(own));
  if (plan.workloads.size() > 1) page += scrolling("Workloads", table + "</table>");
  for (const WorkloadPlan& own : plan.workloads | std::views::take(max_sections))
    page += workload_part(own, plan);
  if (plan.workloads.size() > max_sections)
    page += html("<p>The plan's JSON has the details of all {}.</p>", plan.workloads.size());
  return page + section("Notes", notice_list(notices));
}

std::string plan_page(const planning::Plan& plan, const Notices& notices) {
  return page_head(plan_page_start, "plan") + "<main>" + plan_markup(plan, notices) + "</main>\n</html>\n";
}

}  // namespace gpusol
