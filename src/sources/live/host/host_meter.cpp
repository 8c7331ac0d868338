#include "sources/live/host/host_meter.hpp"

#include <utility>

#include "base/strings.hpp"
#include "model/metric.hpp"

namespace gpusol {
namespace {

constexpr Seconds devices_lifetime{30};

// A part that the machine does not have adds nothing. One that failed makes the total unknown.
Reading with_optional_part(Reading total, Reading part) {
  return part == Missing::NotSupported ? total : total + part;
}

}  // namespace

HostReadings HostMeter::read(Seconds elapsed) {
  devices_age_ += elapsed;
  if (devices_age_ > devices_lifetime) {
    devices_ = find_devices(roots_);
    devices_age_ = {};
  }
  HostReadings host;
  read_cpu(host);
  read_network(host, elapsed);
  read_storage(host, elapsed);

  const KernelFile memory = meminfo_.read();
  host.memory_total_bytes = memory.number("MemTotal:").times(kibibyte);
  host.memory_used_bytes =
      plausible(host.memory_total_bytes + memory.number("MemAvailable:").times(-kibibyte), Unit::Bytes);

  host.cpu_pressure_pct = cpu_pressure_.read(elapsed);
  host.memory_pressure_pct = memory_pressure_.read(elapsed);
  host.storage_pressure_pct = storage_pressure_.read(elapsed);
  return host;
}

void HostMeter::read_cpu(HostReadings& host) {
  const KernelFile stat = stat_.read();
  const auto ticks = [&](int position) { return stat.number("cpu ", position); };
  // user, nice, system, irq and softirq; then idle, iowait and steal. Guest time is within user.
  const Reading busy = ticks(0) + ticks(1) + ticks(2) + ticks(5) + ticks(6);
  const Reading all = busy + ticks(3) + ticks(4) + ticks(7);
  const auto cpus = std::ranges::count_if(split(stat.text(), '\n'), [](std::string_view line) {
    return take_prefix(line, "cpu") && !line.empty() && is_digit(line.front());
  });
  host.cpu_total_cores = cpus > 0 ? Reading{static_cast<double>(cpus)} : stat.reason();

  const Reading busy_grown = growth(std::exchange(busy_ticks_, busy), busy);
  const Reading all_grown = growth(std::exchange(all_ticks_, all), all);
  if (!busy_grown || !all_grown) {
    host.cpu_used_cores = busy_grown + all_grown;
  } else if (*all_grown == 0) {
    host.cpu_used_cores = Missing::IntervalTooShort;
  } else {
    host.cpu_used_cores =
        host.cpu_total_cores.times(std::min(1.0, *busy_grown / *all_grown));  // iowait can fall.
  }
}

void HostMeter::read_network(HostReadings& host, Seconds elapsed) {
  auto ports = read_infiniband_ports(devices_);
  auto all = read_interfaces(net_dev_.read());
  auto loopback = all;
  if (loopback) std::erase_if(*loopback, [](const auto& entry) { return entry.first != "lo"; });

  const InOut outward =
      interfaces_.update(outward_interfaces(std::move(all), devices_, ports.has_value()), elapsed);
  const InOut infiniband = infiniband_.update(std::move(ports), elapsed);
  host.rx_bytes_per_s = with_optional_part(outward.in, infiniband.in);
  host.tx_bytes_per_s = with_optional_part(outward.out, infiniband.out);
  host.infiniband_rx_bytes_per_s = infiniband.in;
  host.infiniband_tx_bytes_per_s = infiniband.out;
  host.link_bytes_per_s = devices_.link_bytes_per_s;
  host.loopback_bytes_per_s = loopback_.update(std::move(loopback), elapsed).in;
}

void HostMeter::read_storage(HostReadings& host, Seconds elapsed) {
  disk_counts_ = read_disks(diskstats_.read());
  const InOut local = disks_.update(disk_counts_, elapsed);
  const InOut nfs =
      nfs_.update(read_nfs_mounts(devices_.may_have_nfs ? KernelFile{roots_.procfs + "/self/mountstats"}
                                                        : KernelFile{Missing::NotSupported}),
                  elapsed);
  host.read_bytes_per_s = with_optional_part(local.in, nfs.in);
  host.write_bytes_per_s = with_optional_part(local.out, nfs.out);
  host.nfs_read_bytes_per_s = nfs.in;
  host.nfs_write_bytes_per_s = nfs.out;
}

}  // namespace gpusol
