#include "sources/live/host/cgroup_meter.hpp"

#include <utility>

#include "base/strings.hpp"

namespace gpusol {
namespace {

Reading cpu_seconds(const CgroupFolder& folder) {
  return folder.v2 ? folder.file("cpu.stat").number("usage_usec ").times(1e-6)
                   : folder.file("cpuacct.usage").number().times(1e-9);
}

// The kernel drops inactive file pages before it runs out, so they are not in use.
Reading memory_in_use(const CgroupFolder& folder) {
  const Reading charged = folder.file(folder.v2 ? "memory.current" : "memory.usage_in_bytes").number();
  const Reading cache =
      folder.file("memory.stat").number(folder.v2 ? "inactive_file " : "total_inactive_file ");
  return charged ? std::max(0.0, *charged - cache.value_or(0)) : charged;
}

// v2 has lines like "8:0 rbytes=1 wbytes=2 …", and v1 "8:0 Read 1".
InOut storage_bytes(const CgroupFolder& folder, const ByteCounts& disks) {
  KernelFile file = folder.file(folder.v2 ? "io.stat" : "blkio.throttle.io_service_bytes_recursive");
  if (!file && !folder.v2) file = folder.file("blkio.throttle.io_service_bytes");
  if (!file) return {.in = file.reason(), .out = file.reason()};
  InOut sum{.in = 0.0, .out = 0.0};
  for (auto line : split(file.text(), '\n')) {
    const std::string device{take_word(line)};
    if (disks && !disks->empty() && !disks->contains(device)) continue;
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto name = take_until(word, '=');
      if (name == "rbytes" || name == "Read") sum.in = sum.in + number_in(folder.v2 ? word : line);
      if (name == "wbytes" || name == "Write") sum.out = sum.out + number_in(folder.v2 ? word : line);
    }
  }
  return sum;
}

}  // namespace

void CgroupMeter::read(const ByteCounts& disks, Seconds elapsed, WorkloadReadings& readings) {
  readings.cpu_used_cores = cpu_.update(cpu_seconds(cgroup_.cpu_time), elapsed);
  readings.memory_used_bytes = memory_in_use(cgroup_.memory);
  const InOut bytes = storage_bytes(cgroup_.io, disks);
  readings.read_bytes_per_s = read_.update(bytes.in, elapsed);
  readings.write_bytes_per_s = written_.update(bytes.out, elapsed);

  const auto pressure = [&](Rate& rate, const char* name) {
    if (!cgroup_.unified && cgroup_.memory) return Reading{Missing::NotSupported};  // v1 has none.
    return percent_of_time(rate.update(cgroup_.unified.file(name).stalled_seconds(), elapsed));
  };
  readings.cpu_pressure_pct = pressure(cpu_stall_, "cpu.pressure");
  readings.storage_pressure_pct = pressure(storage_stall_, "io.pressure");
}

Reading ThrottleMeter::read(const CgroupLimits& limits) {
  if (limits.quota_holder != holder_) *this = {};
  holder_ = limits.quota_holder;
  if (!limits.quota_cores) return limits.quota_cores;
  const KernelFile stat = holder_.file("cpu.stat");
  const auto grown = [&](Reading& last, std::string_view name) {
    const Reading total = stat.number(name);
    return growth(std::exchange(last, total), total);
  };
  const Reading periods = grown(periods_, "nr_periods ");
  const Reading throttled = grown(throttled_periods_, "nr_throttled ");
  if (!periods || !throttled) return periods + throttled;
  return *periods == 0 ? 0 : percent_of_time(*throttled / *periods);  // An idle cgroup has no periods.
}

}  // namespace gpusol
