#include "sources/live/nvidia/routes/router.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "sources/device_name.hpp"
#include "sources/live/nvidia/counter_holders.hpp"
#include "sources/live/nvidia/rights.hpp"
#include "sources/live/nvidia/routes/exporter_route.hpp"
#include "sources/live/nvidia/routes/sampling_route.hpp"

namespace gpusol::nvidia {
namespace {

using namespace std::chrono_literals;

// The devices that have counters: a MIG card's slices, or else the card.
std::vector<Device*> counted_devices(Gpu& gpu) {
  if (gpu.slices.empty()) return {&gpu};
  return gpu.slices | std::views::transform([](Slice& slice) -> Device* { return &slice; }) |
         std::ranges::to<std::vector>();
}

void drop_all_counters(Gpu& gpu, Missing reason) {
  for (Device* device : counted_devices(gpu)) drop_counters(device->readings, reason);
}

void copy_reply(const RouteReply& reply, Gpu& gpu) {
  if (gpu.slices.empty()) copy_counters(gpu.readings, reply.readings);
  // DCGM has PCIe rates where the driver's byte counters are of no use.
  for (const auto field : {&GpuReadings::pcie_rx_bytes_per_s, &GpuReadings::pcie_tx_bytes_per_s})
    gpu.readings.*field = (gpu.readings.*field).or_else(reply.readings.*field);
  const auto slices = std::span{reply.slices}.first(reply.slice_count);
  for (auto& slice : gpu.slices) {
    const auto same = std::ranges::find(slices, slice.instance_id, &SliceMessage::instance_id);
    if (same != slices.end()) {
      copy_counters(slice.readings, same->readings);
    } else {
      drop_counters(slice.readings,
                    has_counters(reply.readings) ? Missing::NotInSource : reply.readings.tensor_pct.reason());
    }
  }
}

bool passes_by_itself(Missing reason) {
  return reason == Missing::WarmingUp || reason == Missing::IntervalTooShort ||
         reason == Missing::SamplesLost;
}

// A route that may only be stumbling keeps its GPU for a while.
bool hands_over(Missing reason, Deadline::duration failing_for) {
  return reason == Missing::NotSupported || reason == Missing::NoPermission || failing_for > 2s;
}

// The route gives the extremes of the busiest counter, and Compute SOL allows for the tensor counter's
// ceiling.
void scale_extremes(Gpu& gpu) {
  GpuReadings& readings = gpu.readings;
  const SolPart* part = busiest(compute_parts, readings);
  if (part == nullptr || tensor_share(readings.tensor_pct, gpu.name).value_or(0) <= *(readings.*part->field))
    return;
  for (Reading* extreme : {&readings.compute_min_pct, &readings.compute_max_pct})
    *extreme =
        part->field == &GpuReadings::tensor_pct ? tensor_share(*extreme, gpu.name) : Missing::NotSupported;
}

std::string gpm_detail(Missing reason, const std::string& procfs) {
  switch (reason) {
    case Missing::NotSupported:
      return "This GPU lacks GPM, the driver's own counters, which came with Hopper (H100) and are in "
             "GeForce cards from RTX 50 on";
    case Missing::NoPermission:
      return "The driver refused GPM's counters. " + how_to_get_rights(read_rights(procfs));
    default: return "The driver failed to read GPM's counters. gpusol keeps trying; look at `dmesg`";
  }
}

}  // namespace

Router::Router(const Options& options)
    : procfs_{options.procfs}, devices_{options.devices}, consent_{options} {
  for (const SolSource source : options.routes()) {
    Stage& stage = stages_.emplace_back(source);
    if (source == SolSource::Dcgm && options.dcgm_url) {
      stage.client = std::make_unique<RouteClient>(exporter_worker, std::vector{options.dcgm_url->text()},
                                                   "The reader of dcgm-exporter");
    } else if (source == SolSource::PmSampling) {
      stage.client = std::make_unique<RouteClient>(
          sampling_worker,
          std::vector<std::string>{options.cupti, procfs_, options.asks_for_sampling() ? "beside-dcgm" : ""},
          "CUPTI", true);
    }
  }
}

bool Router::uses_gpm() const { return std::ranges::contains(stages_, SolSource::Gpm, &Stage::source); }

bool Router::is_opening() const {
  return std::ranges::any_of(stages_,
                             [](const Stage& stage) { return stage.client && stage.client->is_opening(); });
}

void Router::request() {
  for (auto& stage : stages_) {
    if (stage.client) stage.client->request();
  }
}

// Nothing when the GPU, or any of its slices, got counters.
std::optional<RouteFault> Router::try_stage(Stage& stage, Gpu& gpu) {
  Record& record = stage.records[gpu.id];
  std::string detail;
  if (stage.source == SolSource::PmSampling && !gpu.slices.empty()) {
    drop_all_counters(gpu, Missing::NotSupported);
    detail =
        "PM sampling does not work with MIG. Before Hopper, slices get SOL from a dcgm-exporter: use "
        "--dcgm-url";
  } else if (stage.client) {
    const RouteReply& reply = stage.client->take(gpu.id);
    copy_reply(reply, gpu);
    scale_extremes(gpu);
    detail = reply.detail.view();
    if (record.stuck_detector.is_stuck(gpu.readings)) {
      drop_counters(gpu.readings, Missing::StuckAtZero);
      stage.client->report_stuck(gpu.id);
    }
  }
  const auto devices = counted_devices(gpu);
  bool works = false;
  for (Device* device : devices) {
    if (!has_counters(device->readings)) continue;
    device->sol_source = stage.source;
    works = true;
  }
  if (works) return std::nullopt;
  const Missing reason = devices.front()->readings.tensor_pct.reason();
  if (!stage.client && !passes_by_itself(reason)) {
    const bool is_known = record.fault && record.fault->reason == reason;
    detail = is_known ? record.fault->detail : gpm_detail(reason, procfs_);
  }
  return RouteFault{reason, std::move(detail)};
}

std::string Router::explain(const RouteFault& fault) {
  if (fault.reason != Missing::InUse && fault.reason != Missing::StuckAtZero) return fault.detail;
  if (steady_now() >= holder_due_at_) {
    holder_ = name_likely_holder(find_holders(procfs_));
    holder_due_at_ = steady_now() + 10s;
  }
  return fault.reason == Missing::InUse ? "Another program seems to hold the counters. " + holder_
                                        : "The counters read 0 on a busy GPU, as after a fault or beside a "
                                          "profiler. gpusol keeps trying. " +
                                              holder_;
}

bool Router::is_left_alone(Stage& stage, Gpu& gpu, const Frame& frame) {
  auto refusal = gpu.slices.empty() ? consent_.refusal_for(gpu, frame) : std::nullopt;
  if (is_sampling_released_)
    refusal = {"PM sampling has left the counters to the profiler of --profile", false};
  if (!refusal) return false;
  stage.records.erase(gpu.id);
  stage.verdicts.emplace_back(gpu.index.value_or(0), refusal->detail, !refusal->is_a_loss);
  gpu.counter_problem = refusal->detail;
  return true;
}

void Router::Record::take(const std::optional<RouteFault>& latest) {
  if (latest && passes_by_itself(latest->reason)) return;
  if (!fault) failing_since = steady_now();
  fault = latest;
}

void Router::route(Gpu& gpu, const Frame& frame) {
  std::optional<Missing> shown;  // The first reason that says more than "not supported".
  const auto show = [&shown](Missing reason) {
    if (shown.value_or(Missing::NotSupported) == Missing::NotSupported) shown = reason;
  };
  std::vector<Verdict*> unsupported;
  for (auto& stage : stages_) {
    // Between a profiler's passes the counters are free, and taking them would break it.
    if (stage.source == SolSource::PmSampling && (shown == Missing::InUse || shown == Missing::NeedsReset))
      break;
    if (stage.source == SolSource::PmSampling && is_left_alone(stage, gpu, frame)) {
      for (Verdict* earlier : unsupported) earlier->replaced = true;
      show(Missing::TurnedOff);
      break;
    }
    const auto fault = try_stage(stage, gpu);
    Record& record = stage.records[gpu.id];
    Verdict& verdict = stage.verdicts.emplace_back(gpu.index.value_or(0));
    record.take(fault);
    if (fault) show(fault->reason);
    if (!record.fault) {
      for (Verdict* earlier : unsupported) earlier->replaced = true;
      gpu.counter_problem.clear();
      if (!fault) return;
      break;
    }
    gpu.counter_problem = verdict.detail = explain(*record.fault);
    if (record.fault->reason == Missing::NotSupported) unsupported.push_back(&verdict);
    if (!hands_over(record.fault->reason, steady_now() - record.failing_since)) break;
  }
  if (shown) drop_all_counters(gpu, *shown);
}

SourceStatus Router::status_of(const Stage& stage, std::size_t gpu_count) {
  SourceStatus status{.name = std::string{name_of(stage.source)}, .replaced = true};
  std::map<std::string_view, std::vector<int>> gpus_by_detail;
  // Beside a fault, what is no fault would only distract.
  const bool has_fault = std::ranges::any_of(
      stage.verdicts, [](const Verdict& verdict) { return !verdict.detail.empty() && !verdict.replaced; });
  for (const auto& verdict : stage.verdicts) {
    if (verdict.detail.empty() || (has_fault && verdict.replaced)) continue;
    gpus_by_detail[verdict.detail].push_back(verdict.gpu_index);
    status.replaced = status.replaced && verdict.replaced;
  }
  for (const auto& [detail, gpus] : gpus_by_detail) {
    if (!std::exchange(status.ok, false)) status.detail += ". ";
    if (gpus.size() < gpu_count) status.detail += fmt::format("GPU {}: ", fmt::join(gpus, ", "));
    status.detail += detail;
  }
  status.replaced = status.replaced && !status.ok;
  return status;
}

void Router::collect(Deadline deadline) {
  for (auto& stage : stages_) {
    if (stage.client) stage.client->collect(deadline);
    stage.verdicts.clear();
  }
}

void Router::add_counters(Frame& frame) {
  std::size_t chosen = 0;
  for (auto& gpu : frame.gpus) {
    const auto is_named = [&](std::string_view name) { return names_gpu(name, gpu, frame); };
    if (gpu.is_amd() || (!devices_.empty() && std::ranges::none_of(devices_, is_named))) continue;
    ++chosen;
    if (gpu.state == GpuState::Ok) {
      route(gpu, frame);
      continue;
    }
    // One slow answer from NVML is no reason to end a session.
    for (auto& stage : stages_) {
      if (stage.client && gpu.state == GpuState::Stalled) stage.client->keep(gpu.id);
    }
  }
  for (const auto& stage : stages_) {
    if (!stage.verdicts.empty()) frame.sources.push_back(status_of(stage, chosen));
  }
}

}  // namespace gpusol::nvidia
