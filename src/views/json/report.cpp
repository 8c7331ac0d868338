#include "views/json/report.hpp"

#include <ranges>

#include "model/frame_json.hpp"
#include "model/throttle.hpp"
#include "views/json/ceiling.hpp"
#include "views/json/findings.hpp"
#include "views/json/frame.hpp"

namespace gpusol {
namespace {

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

void write_node(JsonWriter& json, const std::pair<const std::string, NodeSummary>& node) {
  json.key("node").text(node.first);
  json.key("samples").integer(node.second.samples);
  write_metrics(json, host_metrics, node.second.metrics);
}

void write_workload(JsonWriter& json,
                    const std::pair<const RunSummary::WorkloadKey, WorkloadSummary>& entry) {
  write_workload_identity(json, entry.second.identity);
  json.key("node").text(entry.first.first);
  json.key("samples").integer(entry.second.samples);
  write_metrics(json, workload_metrics, entry.second.metrics);
}

}  // namespace

std::string_view report_json(JsonWriter& json, const Report& report) {
  const bool dated = report.summary.clock() == Clock::Utc;
  return document(json, "report", [&] {
    json.key("from").text(dated ? to_rfc3339(report.summary.from()) : "");
    json.key("to").text(dated ? to_rfc3339(report.summary.to()) : "");
    json.key("clock").text(name_of(report.summary.clock()));
    const Seconds length = report.summary.to() - report.summary.from();
    json.key("duration_s").number(report.notices.lacks_times ? Reading{} : length.count());
    json.key("gpus").objects(report.summary.gpus(), write_gpu);
    json.key("nodes").objects(report.summary.nodes(), write_node);
    json.key("workloads").objects(report.summary.workloads(), write_workload);
    json.key("servers").objects(report.summary.series().servers(false),
                                [&](JsonWriter&, const ServerSeries* server) {
                                  write_server_identity(json, server->server);
                                  json.key("node").text(server->node);
                                  json.key("samples").integer(report.summary.server(*server).samples);
                                  write_metrics(json, server_metrics, report.summary.server(*server).metrics);
                                });
    json.key("ceilings").objects(report.ceilings, write_ceiling);
    write_conclusions(json, report, report.summary.clock());
    write_notices(json, report.notices);
  });
}

}  // namespace gpusol
