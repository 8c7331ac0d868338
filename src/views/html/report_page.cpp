#include "views/html/report_page.hpp"

#include <fmt/ranges.h>

#include <utility>
#include <web_files.hpp>

#include "base/utf8.hpp"
#include "views/html/markup.hpp"
#include "views/text/servers.hpp"

namespace gpusol {
namespace {

std::string finding_cards(const RunSeries& series, const Report& report) {
  std::string cards = report.diagnosis.findings.empty() ? html("<p>{}</p>", all_clear(report)) : "";
  for (const Finding& finding : report.diagnosis.findings) {
    cards += html(
        R"(<article class="{0}"><h3><span class="badge">{0}</span> {1} <small>{2}</small></h3><p>{3}</p><p class="advice">{4}</p><p class="dim">{5})",
        severity_names.at(std::to_underlying(finding.severity)), finding.title,
        circumstances_of(finding, series, &report), finding.summary, finding.advice, finding.look_for);
    if (!finding.confirm.empty()) cards += html("<br>Confirm: <code>{}</code>", finding.confirm);
    cards += "</p></article>";
  }
  return cards;
}

std::string fault_cards(const Report& report, const TimeFormat& format) {
  std::string cards;
  for (const FaultGroup& group : group_faults(report.faults)) {
    const Fault& fault = *group.latest;
    cards += html(
        R"(<article class="{}"><h3><span class="badge">{}</span> {} <small>{}</small></h3><p>{}</p><p class="advice">{}</p></article>)",
        fault.status == HealthStatus::Fail ? "critical" : "warning", name_of(fault.status), fault.id,
        circumstances_of(group, report.summary.series(), report.summary.clock(), format), fault.summary,
        fault.action);
  }
  return cards;
}

std::string server_cards(const Report& report) {
  std::string cards;
  for (const auto& facts : server_facts(report)) cards += fact_list(facts);
  return cards;
}

const DeviceSummary* summary_of(std::span<const GpuSummary* const> cards, const GpuSeries& gpu) {
  for (const GpuSummary* card : cards) {
    if (card->id == gpu.id) return card;
    for (const auto& [instance, slice] : card->slices) {
      if (slice.id == gpu.id) return &slice;
    }
  }
  return nullptr;
}

std::string waterfalls(const Report& report) {
  std::string bars;
  std::map<std::string_view, std::string_view> meanings;
  std::vector<std::string_view> names;
  const auto cards = report.summary.gpus();
  for (const GpuSeries* gpu : shown_gpus(report.summary.series(), report)) {
    const DeviceSummary* device = summary_of(cards, *gpu);
    const auto rows =
        device != nullptr ? waterfall_rows(device->waterfall.result()) : std::vector<WaterfallRow>{};
    if (rows.empty()) continue;
    bars +=
        html(R"(<div class="fall"><span>{}</span><div>)", name_gpus(report.summary.series(), {&gpu->id, 1}));
    for (const auto& [name, meaning, share] : rows) {
      bars += html(R"(<i class="{0}" style="width:{1}%" title="{0} {2}">{3}</i>)", name, fixed(share, 2),
                   percent(share), share >= 9 ? fmt::format("{} {}", name, percent(share)) : "");
      if (meanings.emplace(name, meaning).second) names.push_back(name);
    }
    bars += "</div></div>";
  }
  if (bars.empty()) return bars;
  bars += R"(<p class="key">)";
  for (const auto name : names)
    bars += html(R"(<span><i class="{0}"></i><b>{0}</b> {1}</span>)", name, meanings[name]);
  return bars + "</p>";
}

std::string phase_table(const std::vector<Phase>& phases) {
  if (phases.size() < 2) return {};
  std::string table = "<table><tr><th>Phase<th>Time<th>Share<th>Times<th>Busy<th>Compute SOL<th>Memory SOL";
  for (const Phase& phase : phases) {
    const GpuStats& stats = phase.stats;
    table += html("<tr><td>{}<td>{}<td>{}<td>{}<td>{}<td>{}<td>{}", phase.name, duration(phase.length),
                  percent(phase.share_pct), phase.count, percent(stats.mean(signal::Busy)),
                  percent(stats.mean(signal::Compute)), percent(stats.mean(signal::Memory)));
  }
  return table + "</table>";
}

std::string small_print(const Report& report) {
  std::string items;
  for (const auto& entry : report.diagnosis.not_checked)
    items += html("<li>Not checked for {}: {}.", entry.id, entry.reason);
  return notice_list(report.notices, items);
}

}  // namespace

std::string report_page(const Report& report, const TimeFormat& format) {
  const std::string subject = coverage_line(report, format);
  std::string page = page_head(report_page_start, subject);
  page += html(R"(<main><header><p class="dim">gpusol · {}</p><h1>{}</h1>)", subject,
               report.headline.parts.empty() ? "No GPU was read." : report.headline.text());
  if (report.job && !report.job->command.empty())
    page += html(R"(<p><code>{}</code> <span class="dim">{}</span></p>)", shortened(report.job->command, 300),
                 ending_of(*report.job));
  page +=
      fact_list(facts_of(report)) + "</header>\n" + section("Hardware health", fault_cards(report, format)) +
      section("Findings", finding_cards(report.summary.series(), report)) +
      section("Inference servers", server_cards(report)) +
      section("Where the peak went, over the whole run", waterfalls(report)) +
      section(
          "Over time",
          R"(<p class="dim">Drag to zoom, and double-click to zoom out. A line is the mean, and the band spans the lowest and highest reading.</p><div id="charts"></div>)") +
      section("Phases", phase_table(report.phases)) + section("Notes", small_print(report));
  return page + fmt::format(
                    "</main>\n<script type=\"application/json\" "
                    "id=\"data\">{}</script>\n<script>/*\n{}*/\n{}</script>\n<script "
                    "type=\"module\">{}</script>\n</html>\n",
                    chart_data(report), web_files::uplot_licence, web_files::uplot_js, web_files::charts_js);
}

}  // namespace gpusol
