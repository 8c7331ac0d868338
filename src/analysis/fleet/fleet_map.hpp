#pragma once

#include "analysis/fleet/node_state.hpp"
#include "analysis/fleet/scope.hpp"
#include "analysis/report/owners.hpp"

// Every GPU of a fleet with what it delivers and for whom, and what is wasted. The page only lays it out.
namespace gpusol {

/// What a GPU delivers. The first five are at work: three by their SOL, and two without counters.
enum class Delivery : std::uint8_t { High, Medium, Low, Busy, PartBusy, Idle, Free, Unknown };

struct DeliveryName {
  std::string_view id, label;
};

inline constexpr double high_delivery_pct = 45, medium_delivery_pct = 20, mostly_busy_pct = 50;
inline constexpr auto delivery_names = std::to_array<DeliveryName>({
    {"high", "45% of a peak or more"},
    {"medium", "20 to 45% of a peak"},
    {"low", "Under 20% of a peak"},
    {"busy", "At work, without counters"},
    {"part-busy", "Busy under half the time, without counters"},
    {"idle", "Held but idle"},
    {"free", "Free"},
    {"unknown", "Not known"},
});

/// What is empty leaves nothing out.
struct FleetFilter {
  std::string user, name_space, gpu_model, finding;

  [[nodiscard]] bool has(const JobOwner& owner) const {
    return (user.empty() || user == owner.user) && (name_space.empty() || name_space == owner.name_space);
  }
};

struct GpuHolder {
  JobOwner owner;
  double share = 1;                    ///< Of the GPU.
  Reading busy_pct;                    ///< Of its slices, or else of the GPU.
  const Workload* workload = nullptr;  ///< Null for a GPU that is in use by nobody known.
};

struct MapGpu {
  const Gpu* gpu;
  Delivery delivery = Delivery::Unknown;
  Reading delivered_pct;
  std::vector<GpuHolder> holders;
  std::vector<const Finding*> findings;
  HealthStatus health = HealthStatus::Pass;
  bool matches = true;  ///< The filter.
};

struct MapNode {
  const NodeState* state;
  std::vector<MapGpu> gpus;
};

/// The view that shows more of something.
struct ViewLink {
  Scope scope;
  Time from;
};

/// GPUs' worth that is held, and of that what does no useful work.
struct WasteSum {
  double held = 0, wasted = 0;
  Reading cost_per_hour = 0.0;  ///< Of what is wasted.
  std::string words;            ///< "1.9 of 2 GPUs, $4.75 an hour"
};

/// What one workload wastes, or one node's GPUs of no known owner.
struct Waste {
  JobOwner owner;  ///< Without a job, if the workload has several.
  WasteSum sum;
  std::vector<std::string> nodes, gpus;
  std::string where;
  Finding cause;  ///< Its costliest finding. Where none explains the waste, it has no id.
  ViewLink link;
};

/// What one user or namespace wastes.
struct OwnerWaste {
  std::string name;
  bool is_user = true;
  WasteSum sum;
};

struct MapFinding {
  const Finding* finding;
  const NodeState* node;
  std::string where;
  ViewLink link;
};

struct FilterChoice {
  std::string label;
  std::size_t gpus = 0;
};
using FilterChoices = std::map<std::string, FilterChoice>;

/// It points into its state. All but the nodes and the choices is of the GPUs that match the filter.
struct FleetMap {
  const FleetState* state;
  Prices prices;
  std::vector<MapNode> nodes;
  FilterChoices users, name_spaces, gpu_models, finding_kinds;

  std::string verdict;
  std::array<std::size_t, delivery_names.size()> counts{};
  std::size_t gpu_count = 0, working_count = 0, node_count = 0, down_count = 0;
  Reading busy_pct, compute_pct, memory_pct;  ///< Means of those at work. Missing if any lacks the figure.
  WasteSum waste;

  // Each has only the first of its kind.
  std::vector<Waste> wastes;
  std::vector<OwnerWaste> owners;
  std::vector<MapFinding> findings;
  std::vector<Fault> faults;
  std::size_t finding_count = 0;

  [[nodiscard]] std::size_t count(Delivery delivery) const { return counts.at(std::to_underlying(delivery)); }
};

FleetMap make_fleet_map(const FleetState& state, const Scope& scope, const FleetFilter& filter,
                        const Prices& prices);

}  // namespace gpusol
