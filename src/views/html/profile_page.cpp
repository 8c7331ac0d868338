#include "views/html/profile_page.hpp"

#include <web_files.hpp>

#include "analysis/profile/wording.hpp"
#include "base/number_format.hpp"
#include "base/utf8.hpp"
#include "views/html/markup.hpp"
#include "views/text/profile_tables.hpp"

namespace gpusol::profiling {
namespace {

constexpr std::size_t max_page_rows = 300, max_step_bars = 100;

std::string profile_cards(const Profile& profile) {
  std::string cards;
  for (const ProfileFinding& finding : profile.findings) {
    cards += html(
        R"(<article class="{0}"><h3><span class="badge">{0}</span> {1} <small>{2}</small></h3><p>{3}</p>)",
        severity_names.at(std::to_underlying(finding.severity)), finding.title, circumstances_of(finding),
        finding.summary);
    if (!finding.where.empty()) cards += html("<p>Where: <code>{}</code></p>", finding.where);
    cards += html(R"(<p class="advice">{}</p>)", finding.advice);
    if (const std::string hint = viewer_hint(finding, profile); !hint.empty())
      cards += html(R"(<p class="dim">Longest case: {}.</p>)", hint);
    cards += "</article>";
  }
  if (!cards.empty() && profile.gpus[profile.shown].format == "pytorch")
    cards += R"(<p class="dim">To see the timeline, open the trace in Perfetto (ui.perfetto.dev).</p>)";
  return cards;
}

using SplitBars = std::vector<std::pair<std::string, Split>>;

// All on one scale, so that a longer step has a longer bar.
std::string split_bars(const SplitBars& bars) {
  double longest = 0;
  Split sum;
  for (const Split& split : bars | std::views::values) longest = std::max(longest, split.total());
  if (longest == 0) return {};
  std::string markup;
  for (const auto& [label, split] : bars) {
    markup += html(R"(<div class="fall"><span>{}</span><div>)", label);
    for (const auto& [part, name, title, phrase] : all_parts) {
      const double width = 100 * split[part] / longest;
      sum[part] += split[part];
      if (width > 0)
        markup += html(R"(<i class="part-{}" style="width:{}%" title="{}: {}">{}</i>)", name, fixed(width, 2),
                       title, time_text(split[part]), width >= 7 ? time_text(split[part]) : "");
    }
    markup += "</div></div>";
  }
  markup += R"(<p class="key">)";
  for (const auto& [part, name, title, phrase] : all_parts) {
    if (sum[part] > 0) markup += html(R"(<span><i class="part-{}"></i>{}</span>)", name, title);
  }
  return markup + "</p>";
}

std::string step_bars(const GpuProfile& gpu) {
  SplitBars bars;
  for (const StepRow& step : gpu.steps | std::views::take(max_step_bars))
    bars.emplace_back(fmt::format("Step {}{}", bars.size() + 1, step.is_steady ? "" : ", left out"),
                      step.split);
  return bars.size() < 2 ? "" : split_bars(bars);
}

std::string rank_bars(const Profile& profile) {
  SplitBars bars;
  for (const GpuProfile& gpu : profile.gpus) {
    Split split = gpu.steady.split;
    for (double& ns : split.values) ns = profile.is_per_step ? gpu.steady.per_step(ns) : ns;
    bars.emplace_back(gpu.label, split);
  }
  return bars.size() < 2 ? "" : split_bars(bars);
}

std::string sortable_table(const ProfileTable& table) {
  if (table.rows.empty()) return {};
  std::string markup = html(
      R"(<div class="scroll" tabindex="0" role="region" aria-label="{}"><table class="sortable"><thead><tr>)",
      table.title);
  for (const auto heading : table.headings)
    markup += html(R"(<th><button type="button">{}</button>)", heading);
  markup += "<tbody>";
  for (const auto& [cells, detail] : table.rows | std::views::take(max_page_rows)) {
    markup += "<tr>";
    for (const ProfileCell& cell : cells | std::views::take(table.headings.size())) {
      markup +=
          cell.order ? html(R"(<td data-order="{}">{})", *cell.order, cell.text) : html("<td>{}", cell.text);
      if (&cell == &cells.front() && !detail.empty())
        markup += html(R"(<small title="{}">{}</small>)", shortened(detail, 2000), shortened(detail, 240));
    }
  }
  markup += "</table></div>";
  if (table.rows.size() > max_page_rows)
    markup += html(R"(<p class="dim">--json has all {} rows.</p>)", table.rows.size());
  return markup;
}

std::string table_section(const ProfileTable& table) { return section(table.title, sortable_table(table)); }

}  // namespace
}  // namespace gpusol::profiling

namespace gpusol {

std::string profile_page(const profiling::Profile& profile) {
  using namespace profiling;
  const GpuProfile& gpu = profile.gpus[profile.shown];
  const std::string of_whom = profile.gpus.size() > 1 ? " of " + gpu.label : "";
  const ProfileTable split = split_table(profile);
  const ProfileTable ranks = ranks_table(profile);
  std::string not_checked;
  for (const std::string& sentence : not_checked_sentences(profile)) not_checked += html("<li>{}", sentence);

  std::string page = page_head(profile_page_start, coverage_of(profile)) +
                     fmt::format("<style>{}</style>\n", web_files::profile_css);
  page += html(R"(<main><header><p class="dim">gpusol · {}</p><h1>{}</h1></header>)", coverage_of(profile),
               profile.verdict);
  page += section("Findings", profile_cards(profile)) +
          section(split.title, split_bars({{profile.gpus.size() > 1 ? "Mean GPU" : "GPU", profile.split}}) +
                                   sortable_table(split)) +
          section("Each step" + of_whom, step_bars(gpu)) +
          section(ranks.title, rank_bars(profile) + sortable_table(ranks)) +
          section("Roofline" + of_whom, roofline_figure(gpu));
  page += html(R"(<p class="dim">{} Click a heading to sort.</p>)", tables_preface(profile));
  for (const auto make :
       {operators_table, shapes_table, kernels_table, collectives_table, copies_table, cpu_table})
    page += table_section(make(gpu));
  return page + section("Notes", notice_list(profile.notices, not_checked)) +
         fmt::format("</main>\n<script type=\"module\">{}</script>\n</html>\n", web_files::sorting_js);
}

}  // namespace gpusol
