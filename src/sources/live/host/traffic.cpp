#include "sources/live/host/traffic.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/strings.hpp"
#include "model/metric.hpp"
#include "model/rate.hpp"
#include "os/fs/file.hpp"

namespace gpusol {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

// "sda1" is a partition of "sda", and "nvme0n1p1" of "nvme0n1". "nvme0n10" is a disk.
bool is_partition(std::string_view name, const std::set<std::string_view>& names) {
  auto disk = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (disk == name) return false;
  if (disk.size() > 1 && disk.ends_with('p') && is_digit(disk[disk.size() - 2])) disk.remove_suffix(1);
  return names.contains(disk);
}

bool is_whole_disk(std::string_view name, const std::set<std::string_view>& names) {
  const bool is_nvme_path = name.starts_with("nvme") && name.contains('c');  // One path of a multipath disk.
  return !starts_with_any(name, {"dm-", "md", "loop", "ram", "zram", "bcache", "drbd", "zd"}) &&
         !is_nvme_path && !is_partition(name, names);
}

}  // namespace

InOut TrafficMeter::update(ByteCounts counts, Seconds elapsed) {
  const ByteCounts before = std::exchange(last_, std::move(counts));
  if (!last_) return {.in = last_.error(), .out = last_.error()};
  if (!before) return {.in = Missing::WarmingUp, .out = Missing::WarmingUp};
  InOut sum{.in = 0.0, .out = 0.0};
  for (const auto& [device, bytes] : *last_) {
    const auto earlier = before->find(device);
    if (earlier == before->end()) continue;
    sum.in = sum.in + growth(earlier->second.in, bytes.in);
    sum.out = sum.out + growth(earlier->second.out, bytes.out);
  }
  return {.in = sum.in.times(1 / elapsed.count()), .out = sum.out.times(1 / elapsed.count())};
}

HostDevices find_devices(const Roots& roots) {
  // Listing every mount is slow on a container host, and this folder comes with the NFS module.
  HostDevices devices{.may_have_nfs = exists(roots.procfs + "/fs/nfsfs") || !exists(roots.procfs + "/fs")};
  const auto add_link = [&](const std::string& path, double bits) {
    const double speed = to_number(word_at(read_file(path).value_or(""), 0)).value_or(0);
    if (speed > 0)
      devices.link_bytes_per_s =
          plausible(devices.link_bytes_per_s.value_or(0) + (speed * bits / 8), Unit::BytesPerSecond);
  };
  for (const auto& name : list_directory(roots.sysfs + "/class/net")) {
    const auto folder = fmt::format("{}/class/net/{}/", roots.sysfs, name);
    if (!exists(folder + "device")) continue;
    devices.physical_interfaces.insert(name);
    if (!name.starts_with("ib")) add_link(folder + "speed", 1e6);
  }
  const auto adapters = roots.sysfs + "/class/infiniband";
  for (const auto& adapter : list_directory(adapters)) {
    for (const auto& port : list_directory(fmt::format("{}/{}/ports", adapters, adapter))) {
      const auto folder = fmt::format("{}/{}/ports/{}/", adapters, adapter, port);
      devices.infiniband_counter_folders.push_back(folder + "counters/");
      // A RoCE port has been counted as its Ethernet interface.
      const auto says = [&](const char* file, std::string_view word) {
        return read_file(folder + file).value_or("").contains(word);
      };
      if (says("link_layer", "InfiniBand") && says("state", "ACTIVE")) add_link(folder + "rate", 1e9);
    }
  }
  return devices;
}

ByteCounts read_interfaces(const KernelFile& file) {
  if (!file) return std::unexpected{file.reason()};
  ByteCounts counts;
  for (auto line : split(file.text(), '\n')) {
    if (!line.contains(':')) continue;
    const auto name = trim(take_until(line, ':'));
    counts->emplace(name, InOut{.in = number_in(word_at(line, 0)), .out = number_in(word_at(line, 8))});
  }
  return counts;
}

ByteCounts outward_interfaces(ByteCounts all, const HostDevices& devices, bool infiniband_counted) {
  if (!all) return all;
  std::erase_if(*all, [&](const auto& entry) {
    return entry.first == "lo" || (infiniband_counted && entry.first.starts_with("ib")) ||
           starts_with_any(entry.first,
                           {"veth", "docker", "br-", "virbr", "cni", "cali", "lxc", "flannel", "vxlan"});
  });
  auto physical = *all;
  std::erase_if(physical,
                [&](const auto& entry) { return !devices.physical_interfaces.contains(entry.first); });
  // Inside a container, a virtual interface is the only way out.
  return physical.empty() ? all : physical;
}

ByteCounts read_infiniband_ports(const HostDevices& devices) {
  constexpr double bytes_per_unit = 4;
  ByteCounts counts;
  for (const auto& folder : devices.infiniband_counter_folders) {
    const InOut bytes{.in = KernelFile{folder + "port_rcv_data"}.number().times(bytes_per_unit),
                      .out = KernelFile{folder + "port_xmit_data"}.number().times(bytes_per_unit)};
    if (bytes.in && bytes.out) counts->emplace(folder, bytes);
  }
  return counts->empty() ? std::unexpected{Missing::NotSupported} : counts;
}

ByteCounts read_disks(const KernelFile& file) {
  constexpr double bytes_per_sector = 512;  // Whatever the disk's own sector size.

  if (!file) return std::unexpected{file.reason()};
  const auto lines = split(file.text(), '\n');
  std::set<std::string_view> names;
  for (const auto line : lines) names.insert(word_at(line, 2));
  ByteCounts counts;
  for (const auto line : lines) {
    if (trim(line).empty() || !is_whole_disk(word_at(line, 2), names)) continue;
    counts->emplace(fmt::format("{}:{}", word_at(line, 0), word_at(line, 1)),
                    InOut{.in = number_in(word_at(line, 5)).times(bytes_per_sector),
                          .out = number_in(word_at(line, 9)).times(bytes_per_sector)});
  }
  return counts;
}

ByteCounts read_nfs_mounts(const KernelFile& file) {
  if (!file) return std::unexpected{file.reason()};
  ByteCounts counts;
  std::set<std::string_view> seen;
  std::string_view device;
  for (auto line : split(file.text(), '\n')) {
    line = trim(line);
    if (take_prefix(line, "device ")) device = take_word(line);
    // Mounts of one file system share their counts. Words 4 and 5 leave out what the cache served.
    if (take_prefix(line, "bytes:") && seen.insert(line).second) {
      counts->emplace(device, InOut{.in = number_in(word_at(line, 4)), .out = number_in(word_at(line, 5))});
    }
  }
  return counts->empty() ? std::unexpected{Missing::NotSupported} : counts;
}

}  // namespace gpusol
