#pragma once

#include "analysis/report/report.hpp"

namespace gpusol {

/// One figure on two sides. With several runs on a side, it is their mean.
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

  /// Nothing when the runs do not show their noise.
  [[nodiscard]] std::optional<bool> is_significant() const;
};

/// The runs before a change and those after it. Each side has one at least.
struct ComparedRuns {
  std::span<const Report> a, b;
  bool did_same_work = false;  ///< The user says so.

  [[nodiscard]] bool has_repeats() const { return a.size() > 1 || b.size() > 1; }
};

struct Comparison {
  std::string verdict;
  std::string_view winner;  ///< "a" or "b". Empty if work done shows none.
  std::string_view basis;  ///< How work was counted: "tokens", "samples" or "time". Empty if it could not be.
  std::vector<Note> notes;
  std::vector<Change> changes;  ///< Of the figures that either side has.
  std::vector<Finding> came, went, stayed;
  std::vector<std::string_view> undecided;  ///< Findings of one side that the other could not be checked for.

  /// Null unless both sides have the figure.
  [[nodiscard]] const Change* find(std::string_view key) const;
};

Comparison compare(const ComparedRuns& runs);

}  // namespace gpusol
