#include "views/json/report.hpp"

#include <ranges>

#include "model/frame_json.hpp"
#include "model/throttle.hpp"
#include "views/json/capture.hpp"
#include "views/json/ceiling.hpp"
#include "views/json/findings.hpp"
#include "views/json/frame.hpp"
#include "views/json/run_history.hpp"
#include "views/text/servers.hpp"

namespace gpusol {
namespace {

// With more GPUs than this, a saved page has only a few figures of each.
constexpr std::size_t max_detailed_gpus = 64;

void write_statistics(JsonWriter& json, const Distribution& distribution) {
  const Rollup& rollup = distribution.rollup();
  if (rollup.empty()) {
    json.null();
    return;
  }
  json.object([&] {
    json.key("mean").number(rollup.mean());
    json.key("min").number(rollup.min());
    json.key("p50").number(distribution.quantile(0.5));
    json.key("p95").number(distribution.quantile(0.95));
    json.key("max").number(rollup.max());
    json.key("covered_s").number(rollup.covered().count());
  });
}

void write_metrics(JsonWriter& json, const auto& metrics, const auto& distributions) {
  json.key("metrics").object([&] {
    for (const auto [metric, distribution] : std::views::zip(metrics, distributions)) {
      write_statistics(json.key(metric.key), distribution);
    }
  });
  json.key("missing").object([&] {
    for (const auto [metric, distribution] : std::views::zip(metrics, distributions)) {
      if (distribution.rollup().empty()) json.key(metric.key).text(name_of(distribution.reason()));
    }
  });
}

void write_device(JsonWriter& json, const DeviceSummary& device) {
  json.key("id").text(device.id);
  json.key("name").text(device.name);
  json.key("samples").integer(device.samples);
  json.key("covered_s").number(device.covered.count());
  json.key("sol").object([&] {
    json.key("source").text(name_of(device.sol_source));
    json.key("compute_lower_bound").boolean(device.compute_lower_bound);
  });
  json.key("waterfall").object([&] { write_waterfall(json, device.waterfall.result()); });
  write_metrics(json, gpu_metrics, device.metrics);
}

void write_gpu(JsonWriter& json, const GpuSummary* gpu) {
  json.key("node").text(gpu->node);
  json.key("index").integer(gpu->index);
  write_device(json, *gpu);
  json.key("lost_s").number(gpu->lost.count());
  json.key("stalled_s").number(gpu->stalled.count());
  json.key("assumed_precisions").texts(gpu->assumed_precisions);
  json.key("energy_j").number(gpu->energy_j);
  if (gpu->throttle_known > Seconds::zero()) {
    json.key("throttle_pct").object([&] {
      for (const auto& [bit, time] : gpu->throttled)
        json.key(throttle_name(bit)).number(100 * time / gpu->throttle_known);
    });
  } else {
    json.key("throttle_pct").null();
  }
  json.key("slices").objects(gpu->slices, [](JsonWriter& writer, const auto& slice) {
    writer.key("instance_id").integer(slice.first);
    write_device(writer, slice.second);
  });
}

void write_gpu_in_brief(JsonWriter& json, const GpuSummary* gpu) {
  const auto tenths = [](Reading value) { return value ? std::round(*value * 10) / 10 : value; };
  json.key("node").text(gpu->node);
  json.key("index").integer(gpu->index);
  json.key("id").text(gpu->id);
  json.key("name").text(gpu->name);
  json.key("sol").object([&] { json.key("compute_lower_bound").boolean(gpu->compute_lower_bound); });
  json.key("waterfall").object([&] {
    const Waterfall waterfall = gpu->waterfall.result();
    for (const auto& step : waterfall_steps) json.key(step.key).number(tenths(waterfall.*step.field));
  });
  json.key("metrics").object([&] {
    for (const GpuField field :
         {&GpuReadings::busy_pct, &GpuReadings::compute_sol_pct, &GpuReadings::memory_sol_pct}) {
      json.key(gpu_metrics.at(gpu_metric_index(field)).key).object([&] {
        json.key("mean").number(tenths(gpu->metric(field).rollup().mean()));
      });
    }
  });
}

Waterfall waterfall_over(std::span<const GpuSummary* const> gpus) {
  WaterfallMean mean;
  for (const GpuSummary* gpu : gpus) mean.add(gpu->waterfall.result(), gpu->covered);
  return mean.result();
}

void write_servers(JsonWriter& json, const Report& report) {
  const auto servers = report.summary.series().servers(false);
  const auto facts = server_facts(report);
  json.key("servers").objects(std::views::iota(0UZ, servers.size()), [&](JsonWriter&, std::size_t at) {
    const ServerSeries& server = *servers[at];
    write_server_identity(json, server.server);
    json.key("node").text(server.node);
    json.key("samples").integer(report.summary.server(server).samples);
    write_metrics(json, server_metrics, report.summary.server(server).metrics);
    write_facts(json, facts.at(at));
  });
}

void write_node(JsonWriter& json, const std::pair<const std::string, NodeSummary>& node) {
  json.key("node").text(node.first);
  json.key("samples").integer(node.second.samples);
  write_metrics(json, host_metrics, node.second.metrics);
}

void write_workloads(JsonWriter& json, const RunSummary& summary, bool is_brief) {
  json.key("workloads").objects(summary.workloads(), [&](JsonWriter&, const auto& entry) {
    const auto& [key, workload] = entry;
    write_workload_identity(json, workload.identity);
    json.key("node").text(key.first);
    json.key("samples").integer(workload.samples);
    if (!is_brief) write_metrics(json, workload_metrics, workload.metrics);
  });
}

}  // namespace

std::string_view report_json(JsonWriter& json, const Report& report, bool is_for_page) {
  const bool dated = report.summary.clock() == Clock::Utc;
  const auto gpus = report.summary.gpus();
  const bool is_brief = is_for_page && gpus.size() > max_detailed_gpus;
  return document(json, "report", [&] {
    json.key("from").text(dated ? to_rfc3339(report.summary.from()) : "");
    json.key("to").text(dated ? to_rfc3339(report.summary.to()) : "");
    json.key("clock").text(name_of(report.summary.clock()));
    const Seconds length = report.summary.to() - report.summary.from();
    json.key("duration_s").number(report.notices.lacks_times ? Reading{} : length.count());
    json.key("coverage").text(coverage_words(report));
    json.key("gpus").objects(gpus, is_brief ? write_gpu_in_brief : write_gpu);
    json.key("waterfall").object([&] { write_waterfall(json, waterfall_over(gpus)); });
    if (!is_brief) json.key("nodes").objects(report.summary.nodes(), write_node);
    write_workloads(json, report.summary, is_brief);
    write_servers(json, report);
    if (is_for_page) json.key("history").object([&] { write_run_history(json, report); });
    json.key("ceilings").objects(report.ceilings, write_ceiling);
    write_conclusions(json, report, report.summary.clock());
    write_capture(json.key("capture"), report);
    write_notices(json, report.notices);
  });
}

}  // namespace gpusol
