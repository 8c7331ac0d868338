#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <vector>

#include "base/number_format.hpp"
#include "model/sol.hpp"

// Frames of runs that never happened. Times are in seconds from the start of the run.
namespace gpusol::made_up {

using Frames = std::vector<Frame>;
using Names = std::vector<std::string>;

inline constexpr int minute = 60;
inline constexpr int hour = 3600;
inline constexpr int day = 86'400;
inline constexpr Reading unread = Missing::NotInSource;
inline constexpr std::string_view h100 = "NVIDIA H100 80GB HBM3";

/// A run starts on Monday, 5 January 2026, at 10:00 UTC.
constexpr Time time_at(int second) { return Time{std::chrono::seconds{1'767'607'200 + second}}; }
constexpr double second_at(Time time) { return Seconds{time - time_at(0)}.count(); }

/// The second at which the frame's interval begins.
constexpr int second_of(const Frame& frame) {
  return static_cast<int>(second_at(frame.time) - frame.interval.count());
}

/// What an H100 with 80 GiB does. Shares are in percent. The defaults are those of healthy training.
struct Activity {
  Reading busy = 100, sm = 90, tensor = 60, fp32 = 5, integer = 3, dram = 35, l2;
  Reading memory_busy;
  Reading used_gib = 40;
  Reading nvlink_gb_per_s;  ///< In each direction.
  Reading throttle;
  Reading clock_mhz;  ///< Of at most 2,000.
  Reading power_w = 500;
  Reading power_limit_w = 700;  ///< The default limit is 700.
};

constexpr Activity idle(double used_gib = 40) {
  return {.busy = 0, .sm = 0, .tensor = 0, .fp32 = 0, .integer = 0, .dram = 0, .used_gib = used_gib};
}

constexpr Activity without_counters(Activity activity = {}) {
  activity.sm = activity.tensor = activity.fp32 = activity.integer = activity.dram = activity.l2 = unread;
  return activity;
}

/// The SMs are full, but neither arithmetic nor memory is near its peak.
inline constexpr Activity stalling{.sm = 80, .tensor = 15, .dram = 30};

/// What one GPU does in each second.
using Script = std::function<Activity(int)>;

inline Script always(const Activity& activity = {}) {
  return [activity](int) { return activity; };
}

inline Script switches_at(int at, const Activity& before, const Activity& after) {
  return [=](int second) { return second < at ? before : after; };
}

/// Works and rests in turn.
inline Script cycle(int work_s, int idle_s, const Activity& work = {}) {
  return [=](int second) { return second % (work_s + idle_s) < work_s ? work : idle(); };
}

inline std::vector<Script> copies(std::size_t count, const Script& script) { return {count, script}; }

inline Gpu gpu_of(const Frame& frame, int index, const Activity& activity) {
  Gpu gpu;
  gpu.id = "GPU-" + frame.node + '-' + std::to_string(index);
  gpu.name = h100;
  gpu.index = index;
  gpu.interval = frame.interval;
  GpuReadings& r = gpu.readings;
  r.busy_pct = activity.busy;
  r.sm_active_pct = activity.sm;
  r.tensor_pct = activity.tensor;
  r.fp32_pct = activity.fp32;
  r.int_pct = activity.integer;
  r.dram_pct = activity.dram;
  r.l2_pct = activity.l2;
  r.memory_busy_pct = activity.memory_busy;
  r.memory_used_bytes = activity.used_gib.times(gibibyte);
  r.memory_total_bytes = 80 * gibibyte;
  r.nvlink_rx_bytes_per_s = r.nvlink_tx_bytes_per_s = activity.nvlink_gb_per_s.times(1e9);
  r.throttle = activity.throttle;
  r.sm_clock_mhz = activity.clock_mhz;
  r.sm_clock_max_mhz = 2000;
  r.power_w = activity.power_w;
  r.power_limit_w = activity.power_limit_w;
  r.power_default_limit_w = 700;
  derive(r);
  return gpu;
}

/// A frame for each interval, with a GPU for each script. The first GPU's id is "GPU-n1-0".
inline Frames record(int seconds, const std::vector<Script>& gpus, int interval_s = 1,
                     const std::string& node = "n1") {
  Frames frames;
  frames.reserve(seconds / interval_s);
  for (int second = 0; second < seconds; second += interval_s) {
    Frame& frame = frames.emplace_back();
    frame.time = time_at(second + interval_s);
    frame.interval = Seconds{interval_s};
    frame.node = node;
    frame.gpus.reserve(gpus.size());
    for (int index = 0; const Script& script : gpus)
      frame.gpus.push_back(gpu_of(frame, index++, script(second)));
  }
  return frames;
}

/// The frames of several nodes, in the order of time.
inline Frames joined(const Frames& some, const Frames& others) {
  Frames frames;
  frames.reserve(some.size() + others.size());
  std::ranges::merge(some, others, std::back_inserter(frames), {}, &Frame::time, &Frame::time);
  return frames;
}

/// The frames that begin at or after `from`, and before `to`.
inline Frames between(const Frames& frames, int from, int to) {
  Frames part;
  for (const Frame& frame : frames) {
    if (second_of(frame) >= from && second_of(frame) < to) part.push_back(frame);
  }
  return part;
}

inline Names ids_of_gpus(const Frame& frame, int first, int count) {
  Names ids;
  for (int index = first; index < first + count; ++index) ids.push_back(frame.gpus.at(index).id);
  return ids;
}

/// A workload with one process.
struct Holder {
  std::string id = "process/7";
  std::string scheduler;
  std::string command = "python train.py";
  int first_gpu = 0, gpus = 1;
  double main_cores = 0.1;  ///< What the process itself uses.
  WorkloadReadings readings{.cpu_used_cores = 1};
};

inline Frames held_by(const Holder& holder, Frames frames) {
  for (Frame& frame : frames) {
    Workload workload{.id = holder.id,
                      .scheduler = holder.scheduler,
                      .gpus = ids_of_gpus(frame, holder.first_gpu, holder.gpus),
                      .readings = holder.readings};
    workload.readings.memory_used_bytes = gibibyte;
    Process process{.pid = 7 + holder.first_gpu,
                    .resolved = true,
                    .command = holder.command,
                    .workload = holder.id,
                    .cpu_cores = holder.main_cores};
    for (const std::string& id : workload.gpus) process.gpus.push_back({.id = id});
    frame.processes.push_back(std::move(process));
    frame.workloads.push_back(std::move(workload));
  }
  return frames;
}

/// The job says the same of its progress in every frame.
inline Frames with_progress(const ProgressReadings& readings, Frames frames) {
  for (Frame& frame : frames) frame.progress = JobProgress{.readings = readings};
  return frames;
}

}  // namespace gpusol::made_up
