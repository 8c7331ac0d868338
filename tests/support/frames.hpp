#pragma once

#include <fmt/format.h>

#include "model/sol.hpp"

namespace gpusol {

/// The frame of that second, on a machine whose GPUs are 98% busy at 14% Compute SOL and 78% Memory SOL.
inline Frame busy_frame(int second, int gpus, int processes_per_gpu = 1) {
  Frame frame{.time = Time{std::chrono::seconds{1'767'607'200 + second}},
              .interval = Seconds{1},
              .node = "n1",
              .host = {.cpu_used_cores = 5.2,
                       .cpu_total_cores = 16.0,
                       .memory_used_bytes = 38 * gibibyte,
                       .memory_total_bytes = 128 * gibibyte}};
  for (int index = 0; index < gpus; ++index) {
    Gpu& gpu = frame.gpus.emplace_back();
    gpu.id = fmt::format("GPU-{}", index);
    gpu.name = "NVIDIA H100 80GB HBM3";
    gpu.index = index;
    gpu.interval = frame.interval;
    gpu.readings = {.busy_pct = 98.0,
                    .sm_active_pct = 88.0,
                    .tensor_pct = 14.0,
                    .fp32_pct = 3.0,
                    .dram_pct = 78.0,
                    .memory_used_bytes = 70 * gibibyte,
                    .memory_total_bytes = 80 * gibibyte,
                    .power_w = 520.0,
                    .temperature_c = 62.0};
    for (int rank = 0; rank < processes_per_gpu; ++rank) {
      frame.processes.push_back({.pid = 1000 + (100 * index) + rank,
                                 .resolved = true,
                                 .start_ticks = 1,
                                 .user = "ml",
                                 .command = "python train.py",
                                 .workload = "slurm/7",
                                 .gpus = {{gpu.id, gibibyte, 10.0 + rank}}});
    }
  }
  derive(frame);
  return frame;
}

}  // namespace gpusol
