#pragma once

#include <unordered_map>

#include "analysis/plan/demand.hpp"
#include "analysis/thresholds.hpp"
#include "model/period_bucketer.hpp"

namespace gpusol::planning {

/// Gathers each group's demand from frames or periods, each node's in the order of time.
class DemandTable {
 public:
  /// What lies further than this from the first frame is left out, so that one wrong time cannot ask for
  /// gigabytes.
  static constexpr Slot max_slots = slots_per_day * 1100;

  DemandTable(GroupBy by, Thresholds limits) : by_{by}, limits_{std::move(limits)} {}
  DemandTable(const DemandTable&) = delete;
  DemandTable& operator=(const DemandTable&) = delete;
  ~DemandTable() = default;

  void add(const Frame& frame) { bucketer_.add(frame); }

  /// Call it once, after the last frame and before all that follow.
  void finish();

  [[nodiscard]] const std::map<std::string, Demand>& groups() const { return groups_; }
  [[nodiscard]] GroupBy by() const { return by_; }
  [[nodiscard]] bool is_dated() const { return is_dated_; }
  [[nodiscard]] Slot first() const { return first_; }
  [[nodiscard]] Slot end() const { return end_; }
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

  /// Of GPUs that no workload held, on nodes that have workloads.
  [[nodiscard]] double unallocated_gpu_hours() const { return unallocated_gpu_hours_; }

 private:
  struct IdleRun {
    Demand* group = nullptr;
    Slot length = 0, counted = 0;
  };

  /// A GPU, as it was last seen.
  struct Seen {
    Slot end = 0;
    std::vector<std::pair<Demand*, double>> holders;
    IdleRun idle;
  };

  struct Node {
    Slot end = 0;
    bool has_workloads = false;
    std::unordered_map<std::string, Seen> gpus;
    std::vector<std::pair<std::string, Demand*>> groups;  ///< Of the last period's workloads.
  };

  class Entry;

  void add_period(const Frame& period);
  Demand& group_of(const Frame& period, const Workload& workload);
  Demand& machine_of(const Frame& period);

  GroupBy by_;
  Thresholds limits_;
  PeriodBucketer bucketer_{slot_length, [this](const Frame& period) { add_period(period); }};
  std::map<std::string, Demand> groups_;
  std::map<std::string, Node> nodes_;
  bool is_dated_ = true, is_cut_short_ = false;
  Slot first_ = std::numeric_limits<Slot>::max(), end_ = 0;
  double unallocated_gpu_hours_ = 0;
};

}  // namespace gpusol::planning
