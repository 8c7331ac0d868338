#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/usage/prices.hpp"
#include "model/peaks.hpp"

namespace gpusol {

/// What the rules go by. docs/findings.md gives the reason for each value.
struct Thresholds {
  double steady_s = 5;
  double working_busy_pct = 50;
  double waiting_busy_pct = 85;
  double gap_busy_pct = 5, gap_share_pct = 20;
  double pause_share_pct = 10;
  double compute_bound_pct = 45;
  double memory_bound_pct = 60, memory_to_compute = 1.5, memory_busy_pct = 90;
  double underfilled_pct = 50;
  double link_pct = 5;
  double plain_pipe_pct = 20;
  double straggler_points = 30;
  double hung_s = 60;
  double idle_s = 1800;
  double throttle_loss_pct = 10;
  double leak_s = 600;
  double near_full_pct = 95;
  double queue_share_pct = 25, kv_full_pct = 85, underloaded_pct = 40;
  double stalled_s = 5, ecc_per_min = 60;

  std::vector<std::string> silenced;  ///< Ids of findings and health checks.
  std::size_t expected_gpus = 0;      ///< 0 if nobody has said.
  bool needs_gpu = false;             ///< A node without any is unfit.
  OwnGpus own_gpus;
  Prices prices;  ///< For what a server's tokens cost.
};

struct ThresholdName {
  std::string_view name;
  double Thresholds::* field;
};

inline constexpr auto threshold_names = std::to_array<ThresholdName>({
    {"steady_s", &Thresholds::steady_s},
    {"working_busy_pct", &Thresholds::working_busy_pct},
    {"waiting_busy_pct", &Thresholds::waiting_busy_pct},
    {"gap_busy_pct", &Thresholds::gap_busy_pct},
    {"gap_share_pct", &Thresholds::gap_share_pct},
    {"pause_share_pct", &Thresholds::pause_share_pct},
    {"compute_bound_pct", &Thresholds::compute_bound_pct},
    {"memory_bound_pct", &Thresholds::memory_bound_pct},
    {"memory_to_compute", &Thresholds::memory_to_compute},
    {"memory_busy_pct", &Thresholds::memory_busy_pct},
    {"underfilled_pct", &Thresholds::underfilled_pct},
    {"link_pct", &Thresholds::link_pct},
    {"plain_pipe_pct", &Thresholds::plain_pipe_pct},
    {"straggler_points", &Thresholds::straggler_points},
    {"hung_s", &Thresholds::hung_s},
    {"idle_s", &Thresholds::idle_s},
    {"throttle_loss_pct", &Thresholds::throttle_loss_pct},
    {"leak_s", &Thresholds::leak_s},
    {"near_full_pct", &Thresholds::near_full_pct},
    {"queue_share_pct", &Thresholds::queue_share_pct},
    {"kv_full_pct", &Thresholds::kv_full_pct},
    {"underloaded_pct", &Thresholds::underloaded_pct},
    {"stalled_s", &Thresholds::stalled_s},
    {"ecc_per_min", &Thresholds::ecc_per_min},
});

}  // namespace gpusol
