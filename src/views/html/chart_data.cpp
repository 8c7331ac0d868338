#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "model/json_writer.hpp"
#include "views/html/report_page.hpp"

namespace gpusol {
namespace {

// With these, the fullest page has about 1.6 MB of figures.
constexpr std::size_t most_points = 1200;
constexpr std::size_t most_gpus = 16;
constexpr std::size_t most_uses = 4;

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

// The band is over all lines, also those past `most_lines`, so that no peak is lost.
void write_chart(JsonWriter& json, const Chart& chart, const std::vector<Line>& lines,
                 std::size_t most_lines) {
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
    json.key("lines").objects(lines | std::views::take(most_lines), [&](JsonWriter&, const Line& line) {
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
std::size_t point_count(const Trace& trace) {
  Seconds finest = trace.span().length();
  const auto look_at = [&](const auto& track) {
    if (!track.cells().empty())
      finest = std::min(finest, track.cells()[track.cells().size() / 2].span.length());
  };
  for (const GpuTrace* gpu : trace.subjects()) look_at(gpu->track);
  for (const UseTrace* use : trace.uses()) look_at(use->track);
  for (const ServerTrace* server : trace.servers(false)) look_at(server->track);
  return static_cast<std::size_t>(
      std::clamp(std::round(trace.span().length() / std::max(finest, Seconds{1e-3})), 2.0,
                 static_cast<double>(most_points)));
}

/// The times that all charts share.
struct Grid {
  Span span;
  std::size_t points;

  [[nodiscard]] Line line(std::string label, const auto& track, std::size_t signal) const {
    return {std::move(label), track.parts(signal, span, points)};
  }
};

// What has no line of its own is pooled in a last one, for the band.
void add_line(std::vector<Line>& lines, Line line, std::size_t most_lines) {
  if (lines.size() <= most_lines) {
    lines.push_back(std::move(line));
    return;
  }
  for (auto [sum, part] : std::views::zip(lines.back().parts, line.parts)) sum.add(part);
}

std::vector<Line> gpu_lines(const Trace& trace, std::span<const GpuTrace* const> shown, const Grid& grid,
                            std::size_t signal) {
  std::vector<Line> lines;
  for (const GpuTrace* gpu : shown)
    add_line(lines, grid.line(name_gpus(trace, {&gpu->id, 1}), gpu->track, signal), shown.size());
  for (const GpuTrace* gpu : trace.subjects()) {
    if (!std::ranges::contains(shown, gpu)) add_line(lines, grid.line("", gpu->track, signal), shown.size());
  }
  return lines;
}

std::vector<Line> pace_lines(const Trace& trace, const Grid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const auto& [key, pace] : trace.paces())
    add_line(lines, grid.line(trace.paces().size() > 1 ? key.first : "job", pace.track, signal), most_uses);
  return lines;
}

std::vector<Line> server_lines(const Trace& trace, const Grid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const ServerTrace* server : trace.servers(false))
    add_line(lines, grid.line(server->server.id, server->track, signal), most_uses);
  return lines;
}

std::vector<Line> use_lines(const Trace& trace, const Grid& grid, std::size_t signal) {
  std::vector<Line> lines;
  for (const UseTrace* use : trace.uses()) {
    add_line(lines,
             grid.line(fmt::format("{} {}", use->node, trace.jobs().empty() ? use->workload : "job"),
                       use->track, signal),
             most_uses);
  }
  return lines;
}

}  // namespace

std::vector<const GpuTrace*> shown_gpus(const Trace& trace, const Appraisal& appraisal) {
  auto gpus = trace.subjects();
  if (gpus.size() <= most_gpus) return gpus;
  const auto& findings = appraisal.diagnosis.findings;
  std::ranges::stable_sort(gpus, {}, [&](const GpuTrace* gpu) {
    return std::ranges::find_if(
               findings,
               [&](const Finding& finding) { return std::ranges::contains(finding.gpus, gpu->id); }) -
           findings.begin();
  });
  gpus.resize(most_gpus);
  return gpus;
}

std::string chart_data(const Summary& summary, const Appraisal& appraisal) {
  const Trace& trace = summary.trace();
  const Grid grid{trace.span(), point_count(trace)};
  const auto shown = shown_gpus(trace, appraisal);
  std::vector<std::tuple<Chart, std::vector<Line>, std::size_t>> charts;
  for (const auto [signal, chart] : std::views::enumerate(gpu_charts))
    charts.emplace_back(chart, gpu_lines(trace, shown, grid, signal), shown.size());
  for (const auto [signal, chart] : std::views::enumerate(server_charts))
    charts.emplace_back(chart, server_lines(trace, grid, signal), most_uses);
  for (const auto [signal, chart] : std::views::enumerate(pace_charts))
    charts.emplace_back(chart, pace_lines(trace, grid, signal), most_uses);
  for (const auto [signal, chart] : std::views::enumerate(use_charts))
    charts.emplace_back(chart, use_lines(trace, grid, signal), most_uses);

  JsonWriter json;
  json.object([&] {
    json.key("dated").boolean(summary.clock() == Clock::Utc);
    json.key("from").number(seconds_of(trace.span().from));
    json.key("to").number(seconds_of(trace.span().to));
    json.key("phases").array(appraisal.phases, [&](const Phase& phase) {
      write_band(json, phase.name, phase.is_main ? "main" : "side", phase.spans);
    });
    json.key("findings").array(appraisal.diagnosis.findings, [&](const Finding& finding) {
      write_band(json, finding.id, severity_names.at(std::to_underlying(finding.severity)),
                 {&finding.span, 1});
    });
    json.key("charts").array(charts, [&](const auto& entry) {
      const auto& [chart, lines, most_lines] = entry;
      write_chart(json, chart, lines, most_lines);
    });
  });
  // Inside a script element, only "<" can end the text.
  std::string safe;
  for (const char c : json.finish_line())
    safe += c == '<' ? std::string_view{"\\u003c"} : std::string_view{&c, 1};
  return safe;
}

}  // namespace gpusol
