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

  std::map<std::string, double> idle_hours;  ///< GPU-hours in long idle stretches, by owner.
  Slot longest_idle = 0;

  Slot first = std::numeric_limits<Slot>::max(), end = 0;
  std::array<Series, ChannelCount> channels;

  [[nodiscard]] Reading at(Channel channel, Slot slot) const { return channels.at(channel).at(slot); }

  [[nodiscard]] bool has(Channel channel) const { return !channels.at(channel).empty(); }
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

/// Of that many slots. The first and the last may be nearly empty, which matters in a short span.
inline std::string span_words(Slot count) {
  return (count * slot_length < std::chrono::hours{1} ? "at most " : "") + duration(count * slot_length);
}

}  // namespace gpusol::planning
