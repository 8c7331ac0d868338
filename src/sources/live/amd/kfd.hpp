#pragma once

#include "sources/live/amd/card.hpp"
#include "sources/live/driver/messages.hpp"

// The compute driver that ROCm's programs use.
namespace gpusol::amd {

/// A whole GPU, or one of its partitions.
struct KfdNode {
  std::string gpu_id;
  Reading memory_bytes;
};

/// In the order of the card's partitions.
std::vector<KfdNode> find_kfd_nodes(const std::string& sysfs, const Card& card);

/// Adds the processes that hold memory on a node, by the host's PIDs. Returns the sum of that memory.
Reading add_kfd_processes(const std::string& sysfs, const KfdNode& node, std::optional<int> partition,
                          GpuMessage& message);

}  // namespace gpusol::amd
