#include <ranges>

#include "model/absolute.hpp"
#include "model/catalogue.hpp"
#include "model/frame_json.hpp"
#include "model/period.hpp"
#include "model/sol.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

// Writes each metric under its key. `extend` may add members to a group before it closes.
void write_values(JsonWriter& json, auto&& metrics, const auto& owner, const auto& extend) {
  std::string_view open_group;
  const auto close_group = [&] {
    if (open_group.empty()) return;
    extend(open_group);
    json.end_object();
  };
  for (const auto& metric : metrics) {
    if (const auto group = group_of(metric.key); group != open_group) {
      close_group();
      if (!group.empty()) json.key(group).begin_object();
      open_group = group;
    }
    json.key(leaf_of(metric.key)).number(owner.*metric.field);
  }
  close_group();
}

void write_reasons(JsonWriter& json, auto&& metrics, const auto& owner) {
  for (const auto& metric : metrics) {
    if (const Reading reading = owner.*metric.field; !reading)
      json.key(metric.key).text(name_of(reading.reason()));
  }
}

void write_metrics(JsonWriter& json, const auto& metrics, const auto& owner) {
  write_values(json, metrics, owner, [](std::string_view) {});
  json.key("missing").object([&] { write_reasons(json, metrics, owner); });
}

void write_sol_origin(JsonWriter& json, const Device& device) {
  const auto& readings = device.readings;
  const auto limiter = [&](std::span<const SolPart> parts) {
    const auto* part = limiter_of(parts, readings);
    json.text(part != nullptr ? part->name : "");
  };
  const auto parts_read = [&](std::span<const SolPart> parts) {
    json.array(parts, [&](const SolPart& part) {
      if (readings.*part.field) json.text(part.name);
    });
  };
  json.key("source").text(name_of(device.sol_source));
  json.key("compute_limiter");
  limiter(compute_parts);
  json.key("compute_from");
  parts_read(compute_parts);
  json.key("compute_lower_bound").boolean(readings.compute_sol_pct && compute_is_lower_bound(readings));
  json.key("memory_limiter");
  limiter(memory_parts);
  json.key("memory_from");
  parts_read(memory_parts);
}

void write_slice_identity(JsonWriter& json, const Slice& slice) {
  json.key("id").text(slice.id);
  json.key("instance_id").integer(slice.instance_id);
  json.key("name").text(slice.name);
}

void write_slice(JsonWriter& json, const Slice& slice) {
  write_slice_identity(json, slice);
  auto metrics = gpu_metrics | std::views::filter(is_per_slice);
  write_values(json, metrics, slice.readings, [&](std::string_view group) {
    if (group == "sol") write_sol_origin(json, slice);
  });
  json.key("missing").object([&] { write_reasons(json, metrics, slice.readings); });
}

void write_gpu_identity(JsonWriter& json, const Gpu& gpu) {
  json.key("id").text(gpu.id);
  json.key("index").integer(gpu.index);
  json.key("name").text(gpu.name);
  json.key("vendor").text(gpu.vendor);
  json.key("pci_address").text(gpu.pci_address);
  json.key("state").text(name_of(gpu.state));
  if (gpu.reading_age) json.key("reading_age_s").number(gpu.reading_age->count());
  json.key("interval_s").number(gpu.interval.count());
}

void write_gpu(JsonWriter& json, const Gpu& gpu) {
  write_gpu_identity(json, gpu);
  write_values(json, gpu_metrics, gpu.readings, [&](std::string_view group) {
    if (group == "sol") write_sol_origin(json, gpu);
    if (group == "absolute") json.key("assumed_precision").text(estimate_flops(gpu).precision);
    if (group == "memory") json.key("shared").boolean(gpu.memory_shared);
  });
  const Reading throttle = gpu.readings.throttle;
  if (throttle) {
    json.key("throttle").texts(throttle_names(throttle));
  } else {
    json.key("throttle").null();
  }
  if (gpu.throttle_unlogged != 0)
    json.key("throttle_unlogged").texts(throttle_names(static_cast<double>(gpu.throttle_unlogged)));
  json.key("slices").objects(gpu.slices, write_slice);
  json.key("missing").object([&] {
    write_reasons(json, gpu_metrics, gpu.readings);
    if (!throttle) json.key("throttle").text(name_of(throttle.reason()));
  });
}

void write_gpu_use(JsonWriter& json, const GpuUse& use) {
  json.key("id").text(use.id);
  if (use.instance_id) json.key("instance_id").integer(use.instance_id);
  write_metrics(json, gpu_use_metrics, use);
}

void write_process(JsonWriter& json, const Process& process) {
  json.key("pid").integer(process.pid);
  json.key("resolved").boolean(process.resolved);
  if (process.start_ticks) json.key("start_ticks").number(*process.start_ticks);
  json.key("user").text(process.user);
  json.key("command").text(process.command);
  json.key("workload").text(process.workload);
  json.key("gpus").objects(process.gpus, write_gpu_use);
  write_values(json, process_metrics, process, [](std::string_view) {});
  json.key("missing").object([&] {
    write_reasons(json, process_metrics, process);
    if (process.resolved) return;
    for (const auto* key : {"user", "command", "workload"}) json.key(key).text(name_of(Missing::NotVisible));
  });
}

void write_workload(JsonWriter& json, const Workload& workload) {
  write_workload_identity(json, workload);
  write_metrics(json, workload_metrics, workload.readings);
}

void write_settings(JsonWriter& json, const ServerSettings& settings) {
  if (settings.model) {
    json.key("model").object([&] { write_model(json, *settings.model); });
  } else {
    json.key("model").null();
  }
  json.key("weights").text(settings.weights ? type_of(*settings.weights).name : "");
  json.key("kv").text(settings.kv ? type_of(*settings.kv).name : "");
  for (const auto& [key, field] : setting_fields) json.key(key).number(settings.*field);
  json.key("speculative").boolean(settings.speculative);
  json.key("dp_attention").boolean(settings.dp_attention);
  json.key("role").text(engine_role_names.at(static_cast<std::size_t>(settings.role)));
}

void write_server(JsonWriter& json, const Server& server) {
  write_server_identity(json, server);
  write_metrics(json, server_metrics, server.readings);
}

void write_job(JsonWriter& json, const Job& job) {
  json.key("workload").text(job.workload);
  json.key("command").text(job.command);
  json.key("phase").text(job.phase);
  json.key("exit_code").integer(job.exit_code);
  json.key("signal").integer(job.signal);
  if (!job.out_of_memory.empty()) json.key("out_of_memory").text(job.out_of_memory);
  if (!job.shell_command.empty()) json.key("shell_command").text(job.shell_command);
  if (job.visible_gpus) json.key("visible_gpus").texts(*job.visible_gpus);
  if (job.gpus_chosen) json.key("gpus_chosen").boolean(true);
}

void write_progress(JsonWriter& json, const std::optional<JobProgress>& progress) {
  if (!progress) {
    json.null();
    return;
  }
  json.object([&] {
    json.key("scope").text(name_of(progress->scope));
    json.key("bar").text(progress->bar);
    write_metrics(json, progress_metrics, progress->readings);
  });
}

void write_event(JsonWriter& json, const Event& event) {
  json.key("time").text(to_rfc3339(event.time));
  json.key("type").text(event.type);
  json.key("name").text(event.name);
  if (!event.gpu.empty()) json.key("gpu").text(event.gpu);
}

void write_port(JsonWriter& json, const Port& port) {
  json.key("name").text(port.name);
  json.key("up").boolean(port.is_up);
  json.key("errors_total").number(port.errors_total);
}

void write_rollups(JsonWriter& json, const SubjectRollups& rollups) {
  json.key("subject").text(name_of(rollups.subject));
  json.key("id").text(rollups.id);
  json.key("metrics").object([&] {
    for (const auto [column, rollup] : std::views::zip(period_columns(rollups.subject), rollups.columns)) {
      if (rollup.empty()) continue;
      json.key(column.key)
          .array(std::array<Reading, 4>{rollup.mean(), rollup.min(), rollup.max(), rollup.covered().count()},
                 [&](Reading figure) { json.number(figure); });
    }
  });
}

void write_heading(JsonWriter& json, const Frame& frame) {
  json.key("type").text("frame");
  json.key("schema").integer(frame_schema);
  if (frame.clock == Clock::Utc) {
    json.key("time").text(to_rfc3339(frame.time));
  } else {
    json.key("time").null();
    json.key("clock").text(name_of(frame.clock));
    json.key("elapsed_s").number(Seconds{frame.time.time_since_epoch()}.count());
  }
  json.key("interval_s").number(frame.interval.count());
  json.key("node").text(frame.node);
}

}  // namespace

void write_source_status(JsonWriter& json, const SourceStatus& source) {
  json.key("name").text(source.name);
  json.key("ok").boolean(source.ok);
  json.key("detail").text(source.detail);
  if (source.replaced) json.key("replaced").boolean(true);
}

void write_server_identity(JsonWriter& json, const Server& server) {
  json.key("id").text(server.id);
  json.key("engine").text(server.engine);
  json.key("url").text(server.url);
  json.key("pid").integer(server.pid);
  json.key("workload").text(server.workload);
  json.key("model").text(server.model_name);
  json.key("gpus").texts(server.gpus);
  json.key("gpus_assumed").boolean(server.gpus_assumed);
  json.key("gpu_pids").array(server.gpu_pids, [&](int pid) { json.integer(pid); });
  json.key("problem").text(server.problem);
  json.key("model_problem").text(server.model_problem);
  json.key("settings").object([&] { write_settings(json, server.settings); });
}

void write_workload_identity(JsonWriter& json, const Workload& workload) {
  json.key("id").text(workload.id);
  json.key("scheduler").text(workload.scheduler);
  json.key("name").text(workload.name);
  json.key("user").text(workload.user);
  json.key("namespace").text(workload.name_space);
  if (!workload.container.empty()) json.key("container").text(workload.container);
  json.key("gpus").texts(workload.gpus);
  if (!workload.slices.empty()) json.key("slices").texts(workload.slices);
}

void write_frame_members(JsonWriter& json, const Frame& frame) {
  write_heading(json, frame);
  json.key("gpus").objects(frame.gpus, write_gpu);
  json.key("processes").objects(frame.processes, write_process);
  json.key("workloads").objects(frame.workloads, write_workload);
  json.key("host").object([&] { write_metrics(json, host_metrics, frame.host); });
  json.key("ports").objects(frame.ports, write_port);
  json.key("servers").objects(frame.servers, write_server);
  if (frame.job) json.key("job").object([&] { write_job(json, *frame.job); });
  write_progress(json.key("progress"), frame.progress);
  json.key("events").objects(frame.events, write_event);
  json.key("sources").objects(frame.sources, write_source_status);
  if (!frame.rollups.empty()) json.key("rollups").objects(frame.rollups, write_rollups);
}

void write_frame_identity(JsonWriter& json, const Frame& frame) {
  const auto write_route = [&](const Device& device) {
    json.key("sol").object([&] { json.key("source").text(name_of(device.sol_source)); });
  };
  write_heading(json, frame);
  json.key("gpus").objects(frame.gpus, [&](JsonWriter&, const Gpu& gpu) {
    write_gpu_identity(json, gpu);
    write_route(gpu);
    if (gpu.memory_shared) json.key("memory").object([&] { json.key("shared").boolean(true); });
    json.key("slices").objects(gpu.slices, [&](JsonWriter&, const Slice& slice) {
      write_slice_identity(json, slice);
      write_route(slice);
    });
  });
  json.key("workloads").objects(frame.workloads, write_workload_identity);
  json.key("servers").objects(frame.servers, write_server_identity);
  if (!frame.ports.empty()) json.key("ports").objects(frame.ports, write_port);
  if (!frame.events.empty()) json.key("events").objects(frame.events, write_event);
  json.key("sources").objects(frame.sources, write_source_status);
}

}  // namespace gpusol
