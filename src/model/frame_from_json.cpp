#include "base/json_reader.hpp"
#include "base/time_parser.hpp"
#include "model/catalogue.hpp"
#include "model/frame_json.hpp"
#include "model/model_json.hpp"
#include "model/period.hpp"
#include "model/throttle.hpp"

namespace gpusol {
namespace {

// Ten years: beyond any interval, and safe to convert to a Time's ticks.
constexpr double longest_span_s = 3.2e8;

std::optional<int> small_integer(const Json& json) {
  const auto value = value_or(json, -1.0);
  if (value < 0 || value > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(value);
}

std::optional<Seconds> span(const Json& json) {
  const double value = value_or(json, -1.0);
  if (value < 0 || value > longest_span_s) return std::nullopt;
  return Seconds{value};
}

template <class Enum>
Enum named(const Json& json, std::initializer_list<Enum> choices) {
  const auto found = std::ranges::find(choices, text(json), [](Enum choice) { return name_of(choice); });
  return found == choices.end() ? *choices.begin() : *found;
}

ServerSettings read_settings(const Json& json) {
  ServerSettings settings{.model = read_model(json["model"]),
                          .weights = storage_named(text(json["weights"])),
                          .kv = storage_named(text(json["kv"])),
                          .speculative = value_or(json["speculative"], false),
                          .dp_attention = value_or(json["dp_attention"], false),
                          .role = engine_role_named(text(json["role"]))};
  for (const auto& [key, field] : setting_fields) {
    if (const Reading value = number(json[key]); value.value_or(0) >= 1)
      settings.*field = plausible(value, Unit::Count);
  }
  return settings;
}

void read_rollups(const Json& json, Frame& frame) {
  const auto* subject =
      std::ranges::find(subjects, text(json["subject"]), [](Subject other) { return name_of(other); });
  if (subject == subjects.end()) return;
  SubjectRollups& rollups = frame.rollups.emplace_back(*subject, std::string{text(json["id"])});
  for (const PeriodColumn& column : period_columns(*subject)) {
    const Json figures = json["metrics"][column.key];
    const auto figure = [&](std::size_t at) { return plausible(number(figures.at(at)), column.unit); };
    const auto covered = span(figures.at(3));
    const bool is_sound = covered && figure(0) && figure(1) && figure(2) && *figure(1) <= *figure(2);
    rollups.columns.push_back(is_sound ? Rollup{*figure(0), *figure(1), *figure(2), *covered} : Rollup{});
  }
}

class Decoder {
 public:
  void read_frame(const Json& json, Frame& frame) {
    frame.node = text(json["node"]);
    for_each(json["gpus"], [&](const Json& item) { read_gpu(item, frame, frame.gpus.emplace_back()); });
    for_each(json["processes"],
             [&](const Json& item) { read_process(item, frame.processes.emplace_back()); });
    for_each(json["workloads"],
             [&](const Json& item) { read_workload(item, frame.workloads.emplace_back()); });
    read_metrics(json["host"], host_metrics, frame.host);
    for_each(json["ports"], [&](const Json& item) {
      frame.ports.emplace_back(std::string{text(item["name"])}, value_or(item["up"], true),
                               plausible(number(item["errors_total"]), Unit::Count));
    });
    for_each(json["servers"], [&](const Json& item) { read_server(item, frame.servers.emplace_back()); });
    read_job(json, frame);
    for_each(json["rollups"], [&](const Json& item) { read_rollups(item, frame); });
    for_each(json["sources"], [&](const Json& item) {
      frame.sources.push_back({.name = std::string{text(item["name"])},
                               .ok = value_or(item["ok"], true),
                               .detail = std::string{text(item["detail"])},
                               .replaced = value_or(item["replaced"], false)});
    });
  }

  [[nodiscard]] std::size_t impossible_values() const { return impossible_values_; }

 private:
  void read_metrics(const Json& json, const auto& metrics, auto& owner) {
    const Json reasons = json["missing"];
    for (const auto& metric : metrics) {
      const auto group = group_of(metric.key);
      const Json member = group.empty() ? json[metric.key] : json[group][leaf_of(metric.key)];
      Reading& reading = owner.*metric.field;
      if (member.is_number()) {
        reading = plausible(value_or(member, 0.0), metric.unit);
        if (!reading) ++impossible_values_;
      } else if (reasons.is_object()) {
        reading = missing_named(text(reasons[metric.key]));
      }
    }
  }

  void read_job(const Json& json, Frame& frame) {
    if (const Json job = json["job"]; job.is_object()) {
      frame.job = {.workload = std::string{text(job["workload"])},
                   .command = std::string{text(job["command"])},
                   .phase = std::string{text(job["phase"])},
                   .exit_code = small_integer(job["exit_code"]),
                   .signal = small_integer(job["signal"]),
                   .out_of_memory = std::string{text(job["out_of_memory"])},
                   .shell_command = std::string{text(job["shell_command"])},
                   .gpus_chosen = value_or(job["gpus_chosen"], false)};
      if (const Json visible = job["visible_gpus"]; visible.is_array()) {
        auto& ids = frame.job->visible_gpus.emplace();
        for_each(visible, [&](const Json& id) { ids.emplace_back(text(id)); });
      }
    }
    if (const Json progress = json["progress"]; progress.is_object()) {
      const auto scope =
          named(progress["scope"], {ProgressScope::Job, ProgressScope::Node, ProgressScope::Gpu});
      read_metrics(progress, progress_metrics, frame.progress.emplace(scope).readings);
      frame.progress->bar = text(progress["bar"]);
    }
    for_each(json["events"], [&](const Json& item) {
      frame.events.emplace_back(from_rfc3339(text(item["time"])).value_or(frame.time),
                                std::string{text(item["type"])}, std::string{text(item["name"])},
                                std::string{text(item["gpu"])});
    });
  }

  void read_device(const Json& json, Device& device) {
    device.id = text(json["id"]);
    device.name = text(json["name"]);
    device.sol_source =
        named(json["sol"]["source"], {SolSource::None, SolSource::Gpm, SolSource::Dcgm, SolSource::PmSampling,
                                      SolSource::Table, SolSource::Amdgpu, SolSource::Nvgpu});
    read_metrics(json, gpu_metrics, device.readings);
  }

  void read_gpu(const Json& json, const Frame& frame, Gpu& gpu) {
    read_device(json, gpu);
    gpu.index = small_integer(json["index"]);
    if (gpu.id.empty()) gpu.id = gpu_id(frame.node, std::to_string(gpu.index.value_or(0)));
    gpu.vendor = text(json["vendor"]);
    gpu.pci_address = text(json["pci_address"]);
    gpu.state = named(json["state"], {GpuState::Ok, GpuState::Lost, GpuState::Stalled});
    gpu.reading_age = span(json["reading_age_s"]);
    gpu.interval = span(json["interval_s"]).value_or(frame.interval);
    gpu.memory_shared = value_or(json["memory"]["shared"], false);
    std::uint64_t mask = 0;
    for_each(json["throttle"], [&](const Json& name) { mask |= throttle_bit(text(name)); });
    gpu.readings.throttle = json["throttle"].is_array() ? throttle_from_mask(mask)
                                                        : missing_named(text(json["missing"]["throttle"]));
    gpu.throttle_unlogged = 0;
    for_each(json["throttle_unlogged"], [&](const Json& name) {
      gpu.throttle_unlogged |= static_cast<std::uint32_t>(throttle_bit(text(name)));
    });
    for_each(json["slices"], [&](const Json& item) {
      Slice& slice = gpu.slices.emplace_back();
      read_device(item, slice);
      slice.instance_id = small_integer(item["instance_id"]).value_or(0);
    });
  }

  void read_process(const Json& json, Process& process) {
    process.pid = small_integer(json["pid"]).value_or(0);
    if (const Reading ticks = number(json["start_ticks"])) process.start_ticks = *ticks;
    process.user = text(json["user"]);
    process.command = text(json["command"]);
    process.workload = text(json["workload"]);
    process.resolved = value_or(json["resolved"], !process.command.empty());
    read_metrics(json, process_metrics, process);
    for_each(json["gpus"], [&](const Json& item) {
      GpuUse& use = process.gpus.emplace_back();
      use.id = text(item["id"]);
      use.instance_id = small_integer(item["instance_id"]);
      read_metrics(item, gpu_use_metrics, use);
    });
  }

  void read_workload(const Json& json, Workload& workload) {
    workload.id = text(json["id"]);
    workload.scheduler = text(json["scheduler"]);
    workload.name = text(json["name"]);
    workload.user = text(json["user"]);
    workload.name_space = text(json["namespace"]);
    workload.container = text(json["container"]);
    for_each(json["gpus"], [&](const Json& id) { workload.gpus.emplace_back(text(id)); });
    for_each(json["slices"], [&](const Json& id) { workload.slices.emplace_back(text(id)); });
    read_metrics(json, workload_metrics, workload.readings);
  }

  void read_server(const Json& json, Server& server) {
    server.id = text(json["id"]);
    server.engine = text(json["engine"]);
    server.url = text(json["url"]);
    server.pid = small_integer(json["pid"]);
    server.workload = text(json["workload"]);
    server.model_name = text(json["model"]);
    for_each(json["gpus"], [&](const Json& id) { server.gpus.emplace_back(text(id)); });
    server.gpus_assumed = value_or(json["gpus_assumed"], false);
    for_each(json["gpu_pids"],
             [&](const Json& pid) { server.gpu_pids.push_back(small_integer(pid).value_or(0)); });
    server.problem = text(json["problem"]);
    server.model_problem = text(json["model_problem"]);
    server.settings = read_settings(json["settings"]);
    read_metrics(json, server_metrics, server.readings);
  }

  std::size_t impossible_values_ = 0;
};

// Two bytes of text can ask for a kilobyte of memory.
constexpr std::size_t max_devices = 4096, max_processes = 32'768, max_others = 8192, max_uses = 250'000;

bool is_too_large(const Json& json, std::string_view line) {
  if (line.size() < 2 * max_devices) return false;
  const auto size_of = [](const Json& list) {
    return list.is_array() ? list.get_array().value_unsafe().size() : 0;
  };
  std::size_t devices = 0;
  std::size_t uses = 0;
  for_each(json["gpus"], [&](const Json& gpu) { devices += 1 + size_of(gpu["slices"]); });
  for_each(json["processes"], [&](const Json& process) { uses += size_of(process["gpus"]); });
  const auto is_long = [&](const char* list) { return size_of(json[list]) > max_others; };
  return devices > max_devices || size_of(json["processes"]) > max_processes || uses > max_uses ||
         std::ranges::any_of(std::array{"workloads", "servers", "events", "sources", "ports", "rollups"},
                             is_long);
}

std::optional<Time> read_time(const Json& json, Clock clock) {
  if (clock == Clock::Utc) return from_rfc3339(text(json["time"]));
  return span(json["elapsed_s"]).transform([](Seconds elapsed) { return Time{to_duration(elapsed)}; });
}

}  // namespace

struct FrameParser::State {
  simdjson::dom::parser parser;
};

std::string FrameParser::limits() {
  return fmt::format("{} GPUs and slices, {} processes, and {} entries of any other list", max_devices,
                     max_processes, max_others);
}

FrameParser::FrameParser() : state_{std::make_unique<State>()} {}
FrameParser::~FrameParser() = default;

std::expected<std::size_t, FrameParser::Failure> FrameParser::parse(std::string_view line, Frame& frame) {
  const Json json = state_->parser.parse(line.data(), line.size());
  if (text(json["type"]) != "frame") return std::unexpected{Failure::NoFrame};
  if (value_or(json["schema"], 0.0) > frame_schema) return std::unexpected{Failure::NewerSchema};
  if (is_too_large(json, line)) return std::unexpected{Failure::TooLarge};

  const Clock clock = named(json["clock"], {Clock::Utc, Clock::Relative, Clock::Assumed});
  const auto time = read_time(json, clock);
  const auto interval = span(json["interval_s"]);
  if (!time || !interval) return std::unexpected{Failure::NoFrame};

  frame = {.time = *time, .clock = clock, .interval = *interval};
  Decoder decoder;
  decoder.read_frame(json, frame);
  return decoder.impossible_values();
}

}  // namespace gpusol
