#pragma once

#include <memory>

#include "analysis/plan/calendar.hpp"
#include "analysis/plan/grouped_demand.hpp"
#include "analysis/usage/ledger.hpp"

namespace gpusol::planning {

/// Gathers all that a plan needs from frames or periods, each node's in the order of time.
class DemandTable {
 public:
  /// What lies further than this from the first frame is left out, which bounds the memory.
  static constexpr Slot max_slots = slots_per_day * 1100;

  /// About 2,000 workloads for two weeks. A larger table keeps most figures by the hour.
  static constexpr Slot usual_fine_slots = 8'000'000;

  DemandTable(GroupBy by, Thresholds limits, Slot max_fine_slots = usual_fine_slots);
  DemandTable(const DemandTable&) = delete;
  DemandTable& operator=(const DemandTable&) = delete;
  ~DemandTable();

  void add(const Frame& frame);

  /// Call it once, after the last frame and before all that follow.
  void finish();

  [[nodiscard]] GroupBy by() const { return by_; }

  /// By the grouping that was asked for, and by workload.
  [[nodiscard]] const std::map<std::string, Demand>& groups() const;
  [[nodiscard]] const std::map<std::string, Demand>& workloads() const;

  [[nodiscard]] const std::vector<Demand>& empty_nodes() const;
  [[nodiscard]] bool is_empty() const { return groups().empty() && empty_nodes().empty(); }
  [[nodiscard]] const UsageLedger& ledger() const;
  [[nodiscard]] DataSpan span() const;

  [[nodiscard]] bool is_cut_short() const;
  [[nodiscard]] bool is_coarsened() const;

  /// Whether samples were left out that lie half a year or more from the rest, as under a clock that was not
  /// set.
  [[nodiscard]] bool has_stray_samples() const { return has_stray_samples_; }

 private:
  struct Era;

  void keep_best_era();

  GroupBy by_;
  Thresholds limits_;
  Slot max_fine_slots_;
  /// Until the end, it is not known which of two is the one to plan from.
  std::vector<std::unique_ptr<Era>> eras_;
  bool has_stray_samples_ = false;
};

}  // namespace gpusol::planning
