#include <fmt/format.h>

#include <map>
#include <ranges>
#include <utility>

#include "base/json_writer.hpp"
#include "views/html/report_page.hpp"

namespace gpusol {
namespace {

// With these, the fullest page has about 1.6 MB of figures.
constexpr std::size_t max_points = 1200;
constexpr std::size_t max_gpus = 16;
constexpr std::size_t max_uses = 4;
constexpr std::size_t max_finding_rows = 24;

struct Line {
  std::string label;
  std::vector<Rollup> parts;
};

struct Chart {
  std::string_view title, unit;
  double scale = 1;  ///< From the frame's unit to `unit`.
};

constexpr auto gpu_charts = std::to_array<Chart>({{"Busy", "%"},
                                                  {"Compute SOL", "%"},
                                                  {"Memory SOL", "%"},
                                                  {"GPU memory", "GiB", 1 / gibibyte},
                                                  {"Power", "W"}});
constexpr auto pace_charts = std::to_array<Chart>({{"Step time", "s"},
                                                   {"Tokens", "/s"},
                                                   {"Samples", "/s"},
                                                   {"Latency", "s"},
                                                   {"PyTorch tensors", "GiB", 1 / gibibyte},
                                                   {"PyTorch with cache", "GiB", 1 / gibibyte}});
constexpr auto use_charts = std::to_array<Chart>({{"CPU", "cores"},
                                                  {"Host memory", "GiB", 1 / gibibyte},
                                                  {"Storage read", "MB/s", 1e-6},
                                                  {"Storage written", "MB/s", 1e-6},
                                                  {"Network in", "MB/s", 1e-6},
                                                  {"Network out", "MB/s", 1e-6}});
constexpr auto server_charts = std::to_array<Chart>({{"Output tokens", "/s"},
                                                     {"Prompt tokens", "/s"},
                                                     {"Running", "requests"},
                                                     {"Waiting", "requests"},
                                                     {"KV cache", "%"},
                                                     {"Time to first token", "s"},
                                                     {"Time per token", "ms", 1e3},
                                                     {"Preemptions", "/s"}});
static_assert(server_charts.size() == signal::serving_charted_count &&
              gpu_charts.size() == signal::charted_count && pace_charts.size() == signal::PaceCount &&
              use_charts.size() == signal::UseCount);

double seconds_of(Time time) { return Seconds{time.time_since_epoch()}.count(); }

// The band is over all lines, also those past `max_lines`, so that no peak is lost.
void write_chart(JsonWriter& json, const Chart& chart, const std::vector<Line>& lines,
                 std::size_t max_lines) {
  std::vector<Rollup> band(lines.empty() ? 0 : lines.front().parts.size());
  Rollup all;
  for (const Line& line : lines) {
    for (auto [sum, part] : std::views::zip(band, line.parts)) {
      sum.add(part);
      all.add(part);
    }
  }
  if (all.empty() || (all.max() == 0.0 && chart.unit != "%")) return;
  // Four digits of the highest value are more than a screen can show.
  const double grain =
      chart.unit == "%" ? 0.1 : std::pow(10, std::floor(std::log10(*all.max() * chart.scale)) - 3);
  const auto write_values = [&](std::string_view key, const std::vector<Rollup>& parts,
                                Reading (Rollup::*figure)() const) {
    json.key(key).array(parts, [&](const Rollup& part) {
      json.number(part.empty() ? Reading{} : std::round(*(part.*figure)() * chart.scale / grain) * grain);
    });
  };
  json.object([&] {
    json.key("title").text(chart.title);
    json.key("unit").text(chart.unit);
    write_values("low", band, &Rollup::min);
    write_values("high", band, &Rollup::max);
    json.key("lines").objects(lines | std::views::take(max_lines), [&](JsonWriter&, const Line& line) {
      json.key("label").text(line.label);
      write_values("values", line.parts, &Rollup::mean);
    });
  });
}

void write_band(JsonWriter& json, std::string_view label, std::string_view kind,
                std::span<const Span> spans) {
  json.object([&] {
    json.key("label").text(label);
    json.key("kind").text(kind);
    json.key("spans").array(spans, [&](const Span& span) {
      json.array(std::array{span.from, span.to}, [&](Time time) { json.number(seconds_of(time)); });
    });
  });
}

// No more than there are samples, or lines would be stairs.
std::size_t point_count(const RunSeries& series) {
  Seconds finest = series.span().length();
  const auto look_at = [&](const auto& downsampled) {
    if (!downsampled.cells().empty())
      finest = std::min(finest, downsampled.cells()[downsampled.cells().size() / 2].span.length());
  };
  for (const GpuSeries* gpu : series.subjects()) look_at(gpu->downsampled);
  for (const HostUseSeries* use : series.uses()) look_at(use->downsampled);
  for (const ServerSeries* server : series.servers(false)) look_at(server->downsampled);
  return static_cast<std::size_t>(
      std::clamp(std::round(series.span().length() / std::max(finest, Seconds{1e-3})), 2.0,
                 static_cast<double>(max_points)));
}

Line line_on(const TimeGrid& grid, std::string label, const auto& downsampled, std::size_t signal) {
  return {std::move(label), downsampled.parts(signal, grid.span, grid.count)};
}

// What has no line of its own is pooled in a last one, for the band.
void add_line(std::vector<Line>& lines, Line line, std::size_t max_lines) {
  if (lines.size() <= max_lines) {
    lines.push_back(std::move(line));
    return;
  }
  for (auto [sum, part] : std::views::zip(lines.back().parts, line.parts)) sum.add(part);
}

std::vector<Line> gpu_lines(const RunSeries& series, std::span<const GpuSeries* const> shown,
                            const TimeGrid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const GpuSeries* gpu : shown)
    add_line(lines, line_on(grid, name_gpus(series, {&gpu->id, 1}), gpu->downsampled, signal), shown.size());
  for (const GpuSeries* gpu : series.subjects()) {
    if (!std::ranges::contains(shown, gpu))
      add_line(lines, line_on(grid, "", gpu->downsampled, signal), shown.size());
  }
  return lines;
}

std::vector<Line> pace_lines(const RunSeries& series, const TimeGrid& grid, std::size_t signal) {
  std::vector<Line> lines;
  const ProgressSeries* lead = series.lead_pace();
  for (const auto& [key, pace] : series.paces()) {
    if (lead == nullptr || pace.bar != lead->bar) continue;
    add_line(lines, line_on(grid, series.jobs().size() > 1 ? key.first : "job", pace.downsampled, signal),
             max_uses);
  }
  return lines;
}

std::vector<Line> server_lines(const RunSeries& series, const TimeGrid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const ServerSeries* server : series.servers(false))
    add_line(lines, line_on(grid, server->server.id, server->downsampled, signal), max_uses);
  return lines;
}

std::vector<Line> use_lines(const RunSeries& series, const TimeGrid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const HostUseSeries* use : series.uses()) {
    add_line(lines,
             line_on(grid, fmt::format("{} {}", use->node, series.jobs().empty() ? use->workload : "job"),
                     use->downsampled, signal),
             max_uses);
  }
  return lines;
}

}  // namespace

std::vector<const GpuSeries*> shown_gpus(const RunSeries& series, const Report& report) {
  auto gpus = series.subjects();
  if (gpus.size() <= max_gpus) return gpus;
  const auto& findings = report.diagnosis.findings;
  std::map<std::string_view, std::size_t> first_finding;
  for (std::size_t place = 0; place < findings.size(); ++place) {
    for (const std::string& id : findings[place].gpus) first_finding.try_emplace(id, place);
  }
  std::ranges::stable_sort(gpus, {}, [&](const GpuSeries* gpu) {
    const auto found = first_finding.find(gpu->id);
    return found == first_finding.end() ? findings.size() : found->second;
  });
  gpus.resize(max_gpus);
  return gpus;
}

std::string chart_data(const Report& report) {
  const RunSeries& series = report.summary.series();
  const TimeGrid grid{series.span(), point_count(series)};
  const auto shown = shown_gpus(series, report);
  std::vector<std::tuple<Chart, std::vector<Line>, std::size_t>> charts;
  for (const auto [signal, chart] : std::views::enumerate(gpu_charts))
    charts.emplace_back(chart, gpu_lines(series, shown, grid, signal), shown.size());
  for (const auto [signal, chart] : std::views::enumerate(server_charts))
    charts.emplace_back(chart, server_lines(series, grid, signal), max_uses);
  for (const auto [signal, chart] : std::views::enumerate(pace_charts))
    charts.emplace_back(chart, pace_lines(series, grid, signal), max_uses);
  for (const auto [signal, chart] : std::views::enumerate(use_charts))
    charts.emplace_back(chart, use_lines(series, grid, signal), max_uses);

  JsonWriter json;
  json.object([&] {
    json.key("dated").boolean(report.summary.clock() == Clock::Utc);
    json.key("from").number(seconds_of(series.span().from));
    json.key("to").number(seconds_of(series.span().to));
    json.key("phases").array(report.phases, [&](const Phase& phase) {
      write_band(json, phase.name, phase.is_main ? "main" : "side", phase.spans);
    });
    json.key("findings")
        .array(report.diagnosis.findings | std::views::take(max_finding_rows), [&](const Finding& finding) {
          write_band(json, finding.title, severity_names.at(std::to_underlying(finding.severity)),
                     {&finding.span, 1});
        });
    json.key("charts").array(charts, [&](const auto& entry) {
      const auto& [chart, lines, max_lines] = entry;
      write_chart(json, chart, lines, max_lines);
    });
  });
  // Inside a script element, only "<" can end the text.
  std::string safe;
  for (const char c : json.finish_line())
    safe += c == '<' ? std::string_view{"\\u003c"} : std::string_view{&c, 1};
  return safe;
}

}  // namespace gpusol
