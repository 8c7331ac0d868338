#include <fmt/ranges.h>

#include <ranges>

#include "model/absolute.hpp"
#include "model/sol.hpp"
#include "model/throttle.hpp"
#include "views/text/servers.hpp"
#include "views/tui/fact_panel.hpp"
#include "views/tui/wording.hpp"

namespace gpusol::tui {
namespace {

using R = GpuReadings;

FactPanel waterfall_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Where the peak went", width};
  const auto waterfall = waterfall_of(gpu.readings, gpu.name);
  if (!waterfall) panel.share("idle", gpu.readings.busy_pct, Style::Busy);
  for (const WaterfallRow& row : waterfall_rows(waterfall.value_or(Waterfall{})))
    panel.share(row.name, row.share_pct, row.name == "delivered" ? Style::Compute : Style::Busy, row.meaning);
  return panel;
}

// The busiest part is the one that sets the SOL.
void add_parts(FactPanel& panel, std::span<const SolPart> parts, const R& r, Style style) {
  const SolPart* limiter = limiter_of(parts, r);
  for (const SolPart& part : parts)
    panel.share(fmt::format("{}{}", part.name, &part == limiter ? " ▸ SOL" : ""), r.*part.field, style);
}

FactPanel arithmetic_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Arithmetic pipes", width};
  const R& r = gpu.readings;
  add_parts(panel, compute_parts, r, Style::Compute);
  panel.share("special", r.xu_pct, Style::Busy);
  const auto [tflops, precision] = estimate_flops(gpu);
  panel.fact("estimate", tflops, fmt::format("≈{}, if {}", teraflops(tflops), precision));
  return panel;
}

FactPanel memory_panel(const Gpu& gpu, int width) {
  FactPanel panel{gpu.memory_shared ? "Memory, shared with the host" : "Memory", width};
  const R& r = gpu.readings;
  add_parts(panel, memory_parts, r, Style::Memory);
  panel.pair("traffic", r.dram_bytes_per_s, " of ", r.dram_peak_bytes_per_s, Unit::BytesPerSecond);
  panel.share("in use", share_of(r.memory_used_bytes, r.memory_total_bytes), Style::Busy);
  panel.pair("", r.memory_used_bytes, " of ", r.memory_total_bytes, Unit::Bytes);
  panel.fact("ECC errors", r.ecc_uncorrected_total,
             fmt::format("{}, and {} corrected", fixed(r.ecc_uncorrected_total, 0),
                         fixed(r.ecc_corrected_total, 0)));
  return panel;
}

FactPanel activity_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Activity", width};
  for (const auto& [name, field] : {std::pair{"busy", &R::busy_pct},
                                    {"SMs active", &R::sm_active_pct},
                                    {"occupancy", &R::occupancy_pct},
                                    {"issue slots", &R::issue_pct},
                                    {"memory busy", &R::memory_busy_pct},
                                    {"encoder", &R::encoder_pct},
                                    {"decoder", &R::decoder_pct}})
    panel.share(name, gpu.readings.*field, Style::Busy);
  return panel;
}

FactPanel burst_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Bursts within the interval", width};
  const R& r = gpu.readings;
  panel.pair("Compute SOL", r.compute_min_pct, " to ", r.compute_max_pct, Unit::Percent);
  panel.pair("Memory SOL", r.memory_min_pct, " to ", r.memory_max_pct, Unit::Percent);
  panel.pair("busy", r.busy_min_pct, " to ", r.busy_max_pct, Unit::Percent);
  panel.pair("power", r.power_min_w, " to ", r.power_max_w, Unit::Watts);
  return panel;
}

FactPanel link_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Links", width};
  const R& r = gpu.readings;
  panel.pair("PCIe gen", r.pcie_generation, " of ", r.pcie_max_generation, Unit::Count);
  panel.pair("PCIe lanes", r.pcie_width, " of ", r.pcie_max_width, Unit::Count);
  panel.pair("PCIe in, out", r.pcie_rx_bytes_per_s, ", ", r.pcie_tx_bytes_per_s, Unit::BytesPerSecond);
  panel.share("PCIe use", r.pcie_pct, Style::Busy);
  panel.pair("links up, down", r.links_up, ", ", r.links_down, Unit::Count);
  if (gpu.is_amd()) {
    panel.pair("XGMI in, out", r.xgmi_rx_bytes_per_s, ", ", r.xgmi_tx_bytes_per_s, Unit::BytesPerSecond);
    return panel;
  }
  panel.pair("NVLink in, out", r.nvlink_rx_bytes_per_s, ", ", r.nvlink_tx_bytes_per_s, Unit::BytesPerSecond);
  panel.fact("NVLink total", r.nvlink_total_bytes_per_s, byte_rate(r.nvlink_total_bytes_per_s));
  return panel;
}

FactPanel clock_panel(const Gpu& gpu, int width) {
  FactPanel panel{"Clocks, power and heat", width};
  const R& r = gpu.readings;
  panel.pair("SM clock", r.sm_clock_mhz, " of ", r.sm_clock_max_mhz, Unit::Megahertz);
  panel.fact("memory clock", r.memory_clock_mhz, with_unit(r.memory_clock_mhz, Unit::Megahertz));
  panel.fact("held back by", r.throttle,
             r.throttle.value_or(0) == 0 ? "nothing" : throttle_words(r.throttle));
  panel.pair("power", r.power_w, " of ", r.power_limit_w, Unit::Watts);
  panel.fact("chip", r.temperature_c, with_unit(r.temperature_c, Unit::Celsius));
  panel.fact("memory", r.memory_temperature_c, with_unit(r.memory_temperature_c, Unit::Celsius));
  panel.share("fan", r.fan_pct, Style::Busy);
  return panel;
}

FactPanel slice_panel(const Gpu& gpu, const Slice& slice, int width) {
  FactPanel panel{fmt::format("{} gi{} {}", gpu.is_amd() ? "Partition" : "MIG slice", slice.instance_id,
                              slice.name.substr(slice.name.rfind(' ') + 1)),
                  width};
  const R& r = slice.readings;
  panel.share(r.compute_sol_pct && compute_is_lower_bound(r) ? "Compute SOL ≥" : "Compute SOL",
              r.compute_sol_pct, Style::Compute);
  panel.share("Memory SOL", r.memory_sol_pct, Style::Memory);
  panel.share("busy", r.busy_pct, Style::Busy);
  panel.pair("memory", r.memory_used_bytes, " of ", r.memory_total_bytes, Unit::Bytes);
  return panel;
}

Line gpu_tabs(const Page& page) {
  Line tabs{" GPU ", Style::Dim};
  for (const auto [row, gpu] : page.frame().gpus | std::views::enumerate) {
    const bool chosen = row == page.choices.gpu;
    tabs.add(Line{fmt::format(" {} ", gpu_label(gpu.index, gpu.id)), chosen ? Style::Strong : Style::Dim}
                 .lead_to({Action::PickGpu, static_cast<int>(row)})
                 .choose(chosen));
  }
  return tabs;
}

std::string evidence_of(const Finding& finding) {
  auto figures = finding.evidence |
                 std::views::filter([](const Evidence& entry) { return static_cast<bool>(entry.value); }) |
                 std::views::transform([](const Evidence& entry) {
                   return fmt::format("{}={}", entry.key, rounded(entry.value));
                 });
  return fmt::to_string(fmt::join(figures, " "));
}

Element summary(const Page& page, const Gpu& gpu) {
  const int width = page.inner_width();
  Lines lines;
  for (const Fault& fault : page.now().faults) {
    if (fault.gpu == gpu.id || fault.gpu.empty()) add_fault(lines, page, fault, width);
  }
  for (const Finding& finding : page.now().findings) {
    if (!concerns(finding, gpu)) continue;
    add_finding(lines, page.frame(), finding, width);
    // GPUs with the same finding share the words of the one that loses most.
    wrap_into(lines, {finding.gpus.size() > 1 ? "  On one    " : "  Evidence  ", Style::Dim},
              evidence_of(finding), Style::Dim, width);
    if (finding.severity == Severity::Info) continue;
    if (!finding.confirm.empty())
      wrap_into(lines, {"  Confirm   ", Style::Dim}, finding.confirm, Style::Dim, width);
    if (!finding.look_for.empty())
      wrap_into(lines, {"            ", Style::Dim}, finding.look_for, Style::Dim, width);
  }
  if (lines.empty() || gpu.state != GpuState::Ok) {
    const Line condition = condition_of(page, gpu);
    lines.insert(lines.begin(), condition.width() > 0 ? condition : Line{"No finding so far.", Style::Dim});
  }
  if (!gpu.counter_problem.empty())
    wrap_into(lines, {"! ", Style::Warning}, gpu.counter_problem + '.', Style::Plain, width);

  Line counters{gpu.sol_source == SolSource::None ? "no counters"
                                                  : fmt::format("counters by {}", name_of(gpu.sol_source)),
                Style::Dim};
  if (page.data.is_this_machine) counters.add("  ").add(hint(Action::NextRoute, page.data.route));
  return page.painter.panel({{gpu.name.empty() ? "Findings" : gpu.name, Style::Strong},
                             std::move(counters),
                             {gpu.id, Style::Frame}},
                            std::move(lines));
}

Element notices(const Page& page) {
  Lines lines;
  const auto add = [&](std::string_view text) {
    wrap_into(lines, {"- ", Style::Dim}, text, Style::Plain, page.inner_width());
  };
  for (const Warning& warning : page.data.notices->warnings)
    add(fmt::format("{}: {} ({} left out)", warning.source, warning.message, warning.count));
  for (const Note& note : page.data.notices->notes) add(note.message);
  return lines.empty() ? ftxui::emptyElement()
                       : page.painter.panel({{"About the file", Style::Strong}}, std::move(lines));
}

}  // namespace

Element server_panels(const Page& page, const Gpu* gpu) {
  ftxui::Elements panels;
  const Frame& frame = page.frame();
  for (const auto& [server, facts] :
       std::views::zip(frame.servers, server_facts(frame, page.now().ceilings))) {
    if (gpu != nullptr && !server.gpus.empty() && !std::ranges::contains(server.gpus, gpu->id)) continue;
    Lines lines;
    for (const auto& [title, text] : facts | std::views::drop(1))
      wrap_into(lines, Line{title, Style::Dim}.fit(9), text, Style::Plain, page.inner_width());
    panels.push_back(page.painter.panel({{facts.front().text, Style::Strong}}, std::move(lines)));
  }
  return ftxui::vbox(std::move(panels));
}

Element gpu_detail(const Page& page) {
  if (page.frame().gpus.empty()) return overview(page);
  const Gpu& gpu = page.frame().gpus[page.choices.gpu];
  const int columns = std::clamp(page.width / 40, 1, page.width < 120 ? 2 : 3);
  const int width = (page.width / columns) - Painter::panel_width;

  std::vector<FactPanel> panels;
  panels.reserve(gpu.slices.size());
  for (const Slice& slice : gpu.slices) panels.push_back(slice_panel(gpu, slice, width));
  for (const auto make :
       {arithmetic_panel, memory_panel, activity_panel, clock_panel, link_panel, burst_panel})
    panels.push_back(make(gpu, width));

  ftxui::Elements parts{summary(page, gpu), server_panels(page, &gpu),
                        waterfall_panel(gpu, page.inner_width()).panel(page.painter)};
  for (const auto row : panels | std::views::chunk(columns)) {
    ftxui::Elements drawn;
    for (FactPanel& panel : row) drawn.push_back(std::move(panel).panel(page.painter));
    parts.push_back(ftxui::hbox(std::move(drawn)));
  }
  for (const auto charts : {work_charts, resource_charts})
    parts.push_back(charts(page, gpu) | ftxui::size(ftxui::HEIGHT, ftxui::GREATER_THAN, 7) |
                    ftxui::yflex_grow);
  parts.push_back(notices(page));

  Page rest = page;
  --rest.height;
  return ftxui::vbox({page.painter.text({gpu_tabs(page)}), scrolled(rest, ftxui::vbox(std::move(parts)))});
}

}  // namespace gpusol::tui
