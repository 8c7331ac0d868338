#pragma once

#include <expected>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "base/time.hpp"
#include "sources/live/host/kernel_files.hpp"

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

/// What the machine has, which seldom changes.
struct HostDevices {
  std::set<std::string> physical_interfaces;
  std::vector<std::string> infiniband_counter_folders;
  bool may_have_nfs = false;
  Reading link_bytes_per_s = Missing::NotSupported;
};

HostDevices find_devices(const Roots& roots);

/// Every interface in a net/dev file.
ByteCounts read_interfaces(const KernelFile& file);

/// Drops loopback, and the interfaces whose bytes pass through another one too: bridges, bonds,
/// veths, and IP over InfiniBand when `infiniband_counted`.
ByteCounts outward_interfaces(ByteCounts all, const HostDevices& devices, bool infiniband_counted);

/// InfiniBand and RoCE ports. RDMA bypasses the interfaces' counts.
ByteCounts read_infiniband_ports(const HostDevices& devices);

/// By "major:minor". Only whole disks: partitions, RAID and device-mapper volumes repeat their bytes.
ByteCounts read_disks(const KernelFile& file);

/// What was exchanged with NFS servers, by export.
ByteCounts read_nfs_mounts(const KernelFile& file);

}  // namespace gpusol
