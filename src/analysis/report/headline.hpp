#pragma once

#include <string>
#include <vector>

#include "analysis/series/phases.hpp"

namespace gpusol {

/// How many GPUs are at work and what those do, as in "4 of 8 GPUs at work: 98% busy, 14% of peak
/// arithmetic, 78% of peak bandwidth." Every view shows it, and it is the `verdict` of the JSON.
struct Headline {
  /// What a part is, so that a view can give each figure its colour.
  enum class Role : std::uint8_t { Lead, Words, Busy, Compute, Memory };

  struct Part {
    Role role;
    std::string text;
  };

  std::vector<Part> parts;
  bool knows_activity = false;  ///< It is known of some GPU whether it works.

  [[nodiscard]] std::string text() const;
};

/// The headline of one moment.
Headline headline_of(const Frame& frame);

/// The headline of a run, whose figures are those of the steady state. `has_throughput` says that the job
/// itself reported its rate. A run without GPUs has an empty one.
Headline headline_of(const RunSeries& series, std::span<const Phase> phases, bool has_throughput);

/// Whether the headline of a moment counts this GPU as at work.
bool is_at_work(const Gpu& gpu);

}  // namespace gpusol
