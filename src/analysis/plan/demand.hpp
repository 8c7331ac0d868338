#pragma once

#include <array>
#include <bitset>
#include <limits>
#include <map>
#include <string>

#include "analysis/plan/slot_series.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {

enum class GroupBy : std::uint8_t { Workload, Namespace, User, Job, Node };
inline constexpr auto group_by_names =
    std::to_array<std::string_view>({"workload", "namespace", "user", "job", "node"});

/// What a GPU's load is taken from, the best first.
enum class Basis : std::uint8_t { Server, SmActive, Busy };
inline constexpr auto basis_names = std::to_array<std::string_view>({"server", "sm-active", "busy"});

/// Sums over a group's members. GPUs count in GPUs, memory in GiB and traffic in MB/s.
enum Channel : std::uint8_t {
  Gpus,
  UnreadGpus,  ///< Of those, the ones without a load.
  AbsentGpus,  ///< Beside those, the ones on nodes that have a gap.
  DownGpus,
  Load,
  HeldGpus,  ///< That hold memory or work.
  IdleGpus,  ///< That hold memory or an allocation, and do not work.
  GpuMemory,
  GpuMemorySize,
  Cpu,
  CpuLimit,
  Memory,
  MemoryLimit,
  Network,
  NetworkLimit,
  Storage,
  Nodes,
  Members,
  Cache,  ///< The highest share of the KV cache in use, over `CacheServers`.
  CacheServers,
  Queues,  ///< Servers with requests that wait or are preempted, if any server says.
  Tokens,
  FirstToken,  ///< Seconds, over `FirstTokenServers`.
  FirstTokenServers,
  PerToken,
  PerTokenServers,
  ChannelCount
};

/// The first half hour on a GPU may be no more than the loading of a model.
inline constexpr Slot start_up_slots = 6;

/// One group's time on one GPU. Times are numbers of slots.
struct Holding {
  Slot end = 0;
  std::size_t member = 0;  ///< A hash of the pod or job that has it.
  std::int32_t present = 0, measured = 0;
  std::int32_t touched = 0;  ///< With any work, after the start-up.
  float peak_pct = 0;        ///< Of busy time, after the start-up.
  bool was_touched_at_start = false;
};

/// Whose series a cluster's Prometheus has, as far as the frames show.
enum class Exporter : std::uint8_t { Unknown, Agent, Dcgm };

inline constexpr std::string_view unnamed_machine = "all GPUs";

/// What one group of workloads had and used.
struct Demand {
  std::string name;
  std::string scheduler, name_space, user;
  std::string object;  ///< In Kubernetes, such as "deployment/llm", by its pods' names. Else its own name.
  std::string gpu_name;
  bool is_single = true;  ///< One workload, job or machine, and not several that were grouped.
  bool is_machine = false, has_server = false, has_ended = false;
  double replica_gpus = 1;                                  ///< The fewest that a server can be cut by.
  double fullest_memory_gib = 0, fullest_memory_share = 0;  ///< Of any one member.
  double fullest_gpu_gib = 0;
  std::bitset<ChannelCount> unknown_limits;  ///< That some member lacks.
  double shared_gpu_slots = 0;
  std::array<double, basis_names.size()> basis_slots{};
  Seconds resolution = slot_length;
  Slot sparse_slots = 0;  ///< That belong to samples of over an hour.

  Exporter exporter = Exporter::Unknown;
  bool has_own_busy_series = false;  ///< Busy time is not merely the graphics engine's activity.
  double cache_led_slots = 0;        ///< In which the KV cache set a GPU's load, and not its activity.
  bool knows_rdma = false, uses_rdma = false;

  std::map<std::size_t, Holding>
      holdings;                   ///< By GPU. In a finished table, only those that it had at its end.
  const Demand* group = nullptr;  ///< Of a workload under another grouping: where it was last counted.

  std::map<std::string, double> idle_hours;  ///< GPU-hours in long idle stretches, by owner.
  Slot longest_idle = 0;

  Slot first = std::numeric_limits<Slot>::max(), end = 0;
  std::array<Series, ChannelCount> channels;

  [[nodiscard]] Reading at(Channel channel, Slot slot) const { return channels.at(channel).at(slot); }

  [[nodiscard]] bool has(Channel channel) const { return !channels.at(channel).empty(); }
  /// Its name within a sentence.
  [[nodiscard]] std::string_view called() const {
    return is_machine && name == unnamed_machine ? "the machine" : std::string_view{name};
  }
  [[nodiscard]] bool shares_gpus() const {
    double slots = 0;
    for (const double part : basis_slots) slots += part;
    return shared_gpu_slots > 0.1 * slots;
  }
  [[nodiscard]] bool has_replicas() const {
    return object.starts_with("deployment/") || object.starts_with("statefulset/");
  }

  /// The figure, unless part of the group has no data. Up to a fifth that is missing is taken to be like the
  /// rest.
  [[nodiscard]] Reading whole(Channel channel, Slot slot) const {
    const double seen = at(Gpus, slot).value_or(0);
    const double all = seen + at(AbsentGpus, slot).value_or(0);
    const bool needs_reading = channel == Load || channel == HeldGpus || channel == IdleGpus;
    const double read = seen - (needs_reading ? at(UnreadGpus, slot).value_or(0) : 0);
    if (read >= all) return at(channel, slot);
    return read >= 0.8 * all ? at(channel, slot).times(all / read) : Reading{};
  }
};

}  // namespace gpusol::planning
