#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/profile/gpu_profile.hpp"

namespace gpusol::profiling {

struct ProfileFinding : Finding {
  std::string loss;   ///< What the time goes to, to stand in a sentence: "waiting for the DataLoader".
  Reading saving_ns;  ///< The most that a fix could save, in a step or else in the steady part.
  Reading saving_pct;
  bool is_per_step = false;
  std::string file;    ///< The trace that the figures are from.
  Reading look_at_ns;  ///< Where the longest case starts, from the first event of that trace.
};

struct Profile {
  std::string verdict;
  std::vector<GpuProfile> gpus;          ///< By rank and device.
  std::vector<ProfileFinding> findings;  ///< The largest saving first.
  std::vector<NotChecked> not_checked;
  Notices notices;

  Split split;  ///< The mean over the GPUs: of one steady step, or else of the steady part.
  bool is_per_step = false;
  std::size_t shown = 0;  ///< The GPU whose tables stand for all: the one that computes longest.
};

/// Judges the GPUs of one job. There must be one.
Profile make_profile(std::vector<GpuProfile> gpus, std::vector<Warning> warnings,
                     std::span<const std::string> silenced = {});

}  // namespace gpusol::profiling
