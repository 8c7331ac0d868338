#pragma once

#include <unordered_map>

#include "analysis/plan/demand.hpp"
#include "analysis/thresholds.hpp"
#include "model/gpu_holders.hpp"

namespace gpusol::planning {

/// The keys of groups. A node and a workload may have the same name.
inline std::string group_key(const Demand& named) { return "workload " + named.name; }
inline std::string machine_key(const std::string& node) { return "node " + node; }

/// The demand of each group under one grouping. It takes each node's periods in the order of time.
class GroupedDemand {
 public:
  GroupedDemand(GroupBy by, const Thresholds& limits) : by_{by}, limits_{&limits} {}

  /// The period fills the slots from `first` up to `end`.
  void add(const Frame& period, Slot first, Slot end);

  /// Has each workload of the period point to its group under the other grouping, which has had the period.
  void link(const Frame& period, GroupedDemand& other);

  /// Keeps only each hour's highest use of memory, CPU, network and storage, for the groups of over a day.
  void coarsen();

  /// Frees what the groups that ended before that slot needed only while they were added to.
  void pack_ended(Slot slot);

  /// Call it once, after the last period.
  void finish();

  [[nodiscard]] const std::map<std::string, Demand>& groups() const { return groups_; }

  /// Nodes whose GPUs nobody had or used. They are not among the groups.
  [[nodiscard]] const std::vector<Demand>& empty_nodes() const { return empty_nodes_; }

  /// The sum of all groups' spans, with which memory grows.
  [[nodiscard]] Slot group_slots() const;

 private:
  struct IdleRun {
    Demand* group = nullptr;
    Slot length = 0, counted = 0;
  };

  /// A GPU, as it was last seen.
  struct Seen {
    std::size_t number = 0;  ///< Its key among a group's holdings.
    Slot end = 0;
    std::vector<std::pair<Demand*, double>> holders;
    IdleRun idle;
  };

  struct KnownWorkload {
    std::string id, name, user;
    Demand* group;
  };

  struct Node {
    bool has_workloads = false;
    Demand* machine = nullptr;
    std::unordered_map<std::string, Seen> gpus;
    std::vector<std::pair<const std::string, Seen>*>
        last_gpus;                      ///< In the order of the last period, which saves the search.
    std::vector<KnownWorkload> groups;  ///< Of the last period's workloads.
  };

  class Entry;

  Demand& group_of(const Frame& period, const Workload& workload);
  Demand& machine_of(const Frame& period);

  GroupBy by_;
  const Thresholds* limits_;
  std::map<std::string, Demand> groups_;
  std::unordered_map<std::string, Node> nodes_;
  std::vector<Demand> empty_nodes_;
  GpuHolders holders_;  ///< Of the period that is being entered.
  std::size_t gpu_count_ = 0;
  bool has_workloads_ = false;
};

}  // namespace gpusol::planning
