#pragma once

#include "analysis/profile/profile.hpp"

namespace gpusol::profiling {

/// A time in two profiles, as the mean over their GPUs. It is missing in one that cannot say.
struct TimeChange {
  std::string name, title;
  Reading a_ns, b_ns;

  [[nodiscard]] Reading difference_ns() const { return b_ns - a_ns; }
  [[nodiscard]] Reading change_pct() const { return a_ns ? difference_ns().times(100 / *a_ns) : a_ns; }
};

struct ProfileComparison {
  std::string verdict;
  bool is_per_step = false;  ///< Or else the times are those of the steady parts.
  TimeChange total;
  Reading noise_ns;               ///< Two standard errors of the difference. It needs three steps in each.
  std::vector<TimeChange> parts;  ///< They add up to the total.
  std::vector<TimeChange> operators, kernels;  ///< The largest change first.
  std::vector<ProfileFinding> went, came, stayed;
  std::vector<std::string> undecided;  ///< Ids that one profile has, and the other could not check.
  std::vector<Warning> warnings;

  [[nodiscard]] std::optional<bool> is_significant() const {
    if (!noise_ns || !total.difference_ns()) return std::nullopt;
    return std::abs(*total.difference_ns()) > *noise_ns;
  }
};

ProfileComparison compare_profiles(const Profile& a, const Profile& b);

}  // namespace gpusol::profiling
