#pragma once

#include "analysis/report/report.hpp"

namespace gpusol {

/// One figure in two runs.
struct Change {
  std::string_view key, title;
  Unit unit;
  Reading a, b;
  Reading noise;  ///< The largest difference that the runs' own unsteadiness explains, 19 times in 20.
  std::string_view rate_unit;  ///< Of a throughput.

  [[nodiscard]] Reading difference() const { return b - a; }
  [[nodiscard]] Reading change_pct() const {
    return a.value_or(0) > 0 ? difference().times(100 / *a) : Reading{};
  }

  /// Nothing when a run is too short to show its noise.
  [[nodiscard]] std::optional<bool> is_significant() const;
};

struct Comparison {
  std::vector<Change> changes;  ///< Of the figures that either run has.
  std::vector<Finding> came, went, stayed;
  std::vector<std::string_view> undecided;  ///< Findings of one run that the other could not be checked for.
};

Comparison compare(const Report& a, const Report& b);

}  // namespace gpusol
