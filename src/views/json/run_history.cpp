#include "views/json/run_history.hpp"

#include <ranges>

#include "base/number_format.hpp"
#include "views/json/findings.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_chart_points = 1200, min_chart_points = 8;
// The points of all series of the GPUs, or of any other subject. With their extremes, 80,000 take 1.5 MB.
constexpr std::size_t gpu_point_budget = 80'000, other_point_budget = 20'000;
// More series than this also get their mean, at the full resolution, and have no extremes of their own.
constexpr std::size_t max_chart_lines = 32;

// In the order of each subject's signals.
constexpr auto gpu_chart_keys = std::to_array<std::string_view>(
    {"busy_pct", "sol.compute_pct", "sol.memory_pct", "memory.used_bytes", "power_w"});
constexpr auto pace_chart_keys =
    std::to_array<std::string_view>({"step_time_s", "tokens_per_s", "samples_per_s", "latency_s",
                                     "torch_allocated_bytes", "torch_reserved_bytes"});
constexpr auto use_chart_keys = std::to_array<std::string_view>(
    {"cpu.used_cores", "memory.used_bytes", "storage.read_bytes_per_s", "storage.write_bytes_per_s",
     "network.rx_bytes_per_s", "network.tx_bytes_per_s"});
constexpr auto server_chart_keys = std::to_array<std::string_view>(
    {"output_tokens_per_s", "prompt_tokens_per_s", "running_requests", "waiting_requests", "kv_cache_pct",
     "time_to_first_token_s", "time_per_token_s", "preemptions_per_s"});
static_assert(server_chart_keys.size() == signal::serving_charted_count &&
              gpu_chart_keys.size() == signal::charted_count && pace_chart_keys.size() == signal::PaceCount &&
              use_chart_keys.size() == signal::UseCount);

/// A GPU, a server, a workload or a host, or all of them together.
struct ChartedSeries {
  std::string_view id, node;
  std::string label;
  /// Adds one signal to the points of a grid.
  std::function<void(std::size_t signal, const TimeGrid&, std::vector<Rollup>&)> add_to;
};

struct ChartedSubject {
  std::string_view name;
  std::span<const std::string_view> keys;
  std::size_t point_budget = other_point_budget;
  std::vector<ChartedSeries> series;
  Seconds finest = Seconds::max();  ///< The usual time between the samples of its finest series.

  void add(std::string_view id, std::string_view node, std::string label, const auto& downsampled) {
    const auto& cells = downsampled.cells();
    if (cells.empty()) return;
    finest = std::min(finest, cells[cells.size() / 2].span.length());
    series.emplace_back(
        id, node, std::move(label), [&cells](std::size_t signal, const TimeGrid& grid, auto& points) {
          for (const auto& cell : cells) {
            const Rollup& rollup = cell.signals[signal];
            if (!rollup.empty())
              grid.spread(cell.span, [&](std::size_t at, double share) { points[at].add(rollup, share); });
          }
        });
  }

  /// No more than there are samples, or lines would be stairs.
  [[nodiscard]] std::size_t point_count(const Span& span) const {
    return static_cast<std::size_t>(std::clamp(std::round(span.length() / std::max(finest, Seconds{1e-3})),
                                               2.0, static_cast<double>(max_chart_points)));
  }
};

void write_chart_points(JsonWriter& json, const std::vector<Rollup>& points, double highest,
                        bool with_extremes) {
  // Three to four digits of the highest value are more than a screen can show.
  const double grain = highest > 0 ? std::pow(10, std::floor(std::log10(highest * 3)) - 3) : 1;
  const auto write = [&](std::string_view key, Reading (Rollup::*figure)() const) {
    json.key(key).array(points, [&](const Rollup& point) {
      json.number(point.empty() ? Reading{} : std::round(*(point.*figure)() / grain) * grain);
    });
  };
  write("mean", &Rollup::mean);
  const auto varies = [](const Rollup& point) { return !point.empty() && *point.min() < *point.max(); };
  if (!with_extremes || std::ranges::none_of(points, varies)) return;
  write("min", &Rollup::min);
  write("max", &Rollup::max);
}

void write_charted_series(JsonWriter& json, const ChartedSubject& subject, const ChartedSeries& series,
                          const TimeGrid& grid) {
  const bool is_pooled = series.id.empty();
  json.object([&] {
    json.key("subject").text(subject.name);
    json.key("id").text(series.id);
    json.key("node").text(series.node);
    json.key("label").text(series.label);
    if (is_pooled) json.key("pooled").boolean(true);
    json.key("step_s").number(grid.span.length().count() / static_cast<double>(grid.count));
    json.key("points").integer(grid.count);
    json.key("metrics").object([&] {
      for (const auto [signal, key] : std::views::enumerate(subject.keys)) {
        std::vector<Rollup> points(grid.count);
        series.add_to(signal, grid, points);
        Rollup all;
        for (const Rollup& point : points) all.add(point);
        if (all.empty()) continue;
        json.key(key).object([&] {
          write_chart_points(json, points, *all.max(), is_pooled || subject.series.size() <= max_chart_lines);
        });
      }
    });
  });
}

void write_charted_subject(JsonWriter& json, const ChartedSubject& subject, const Span& span) {
  if (subject.series.empty()) return;
  const std::size_t finest = subject.point_count(span);
  const bool is_many = subject.series.size() > max_chart_lines;
  const std::size_t afforded =
      subject.point_budget * (is_many ? 3 : 1) / subject.keys.size() / subject.series.size();
  const TimeGrid grid{span, std::min(finest, std::max(afforded, min_chart_points))};
  for (const ChartedSeries& series : subject.series) write_charted_series(json, subject, series, grid);
  if (!is_many) return;
  const ChartedSeries pooled{
      .label = "Mean of " + counted(subject.series.size(), subject.name == "gpu" ? "GPU" : subject.name),
      .add_to = [&](std::size_t signal, const TimeGrid& own, std::vector<Rollup>& points) {
        for (const ChartedSeries& series : subject.series) series.add_to(signal, own, points);
      }};
  write_charted_series(json, subject, pooled, {span, finest});
}

std::vector<ChartedSubject> charted_subjects(const RunSeries& series) {
  ChartedSubject gpus{"gpu", gpu_chart_keys, gpu_point_budget};
  for (const GpuSeries* gpu : series.subjects())
    gpus.add(gpu->id, gpu->node, "GPU " + gpu->label, gpu->downsampled);
  ChartedSubject servers{"server", server_chart_keys};
  for (const ServerSeries* server : series.servers(false))
    servers.add(server->server.id, server->node, server->server.id, server->downsampled);
  ChartedSubject jobs{"job", pace_chart_keys};
  const ProgressSeries* lead = series.lead_pace();
  for (const auto& [key, pace] : series.paces()) {
    if (lead != nullptr && pace.bar == lead->bar) jobs.add("job", key.first, "job", pace.downsampled);
  }
  ChartedSubject workloads{"workload", use_chart_keys};
  ChartedSubject hosts{"host", use_chart_keys};
  for (const HostUseSeries* use : series.uses()) {
    if (use->workload.empty()) {
      hosts.add("host", use->node, "host", use->downsampled);
    } else {
      workloads.add(use->workload, use->node, use->workload, use->downsampled);
    }
  }
  std::vector<ChartedSubject> subjects;
  for (ChartedSubject* subject : {&gpus, &servers, &jobs, &workloads, &hosts})
    subjects.push_back(std::move(*subject));
  return subjects;
}

}  // namespace

void write_run_history(JsonWriter& json, const Report& report) {
  const RunSeries& series = report.summary.series();
  const Clock clock = report.summary.clock();
  write_span(json, series.span(), clock);
  json.key("phases").objects(report.phases, [&](JsonWriter&, const Phase& phase) {
    json.key("name").text(phase.name);
    json.key("main").boolean(phase.is_main);
    json.key("spans").objects(phase.spans,
                              [&](JsonWriter&, const Span& span) { write_span(json, span, clock); });
  });
  json.key("series").array(charted_subjects(series), [&](const ChartedSubject& subject) {
    write_charted_subject(json, subject, series.span());
  });
}

}  // namespace gpusol
