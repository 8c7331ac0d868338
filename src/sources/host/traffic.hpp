#pragma once

#include <expected>
#include <map>
#include <string>

#include "model/reading.hpp"
#include "model/time.hpp"
#include "sources/host/kernel_files.hpp"

// Bytes moved by network interfaces, disks and NFS mounts.
namespace gpusol {

/// Received and sent, or read and written.
struct InOut {
  Reading in, out;
};

/// Cumulative bytes by device, or why they are not known.
using ByteCounts = std::expected<std::map<std::string, InOut>, Missing>;

/// Bytes per second over a set of devices that can come, go and restart.
class TrafficMeter {
 public:
  InOut update(ByteCounts counts, Seconds elapsed);

 private:
  ByteCounts last_ = std::unexpected{Missing::WarmingUp};
};

/// Every interface in a net/dev file.
ByteCounts read_interfaces(const std::string& path);

/// Drops loopback, and the interfaces whose bytes pass through another one too: bridges, bonds,
/// veths, and IP over InfiniBand when `infiniband_counted`.
ByteCounts outward_interfaces(ByteCounts all, const Roots& roots, bool infiniband_counted);

/// InfiniBand and RoCE ports. RDMA bypasses the interfaces' counts.
ByteCounts read_infiniband_ports(const Roots& roots);

/// By "major:minor". Only whole disks: partitions, RAID and device-mapper volumes repeat their bytes.
ByteCounts read_disks(const Roots& roots);

/// What was exchanged with NFS servers, by export.
ByteCounts read_nfs_mounts(const Roots& roots);

}  // namespace gpusol
