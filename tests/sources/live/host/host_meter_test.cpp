#include "sources/live/host/host_meter.hpp"

#include <gtest/gtest.h>

#include "support/fixture_tree.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// Every counter is `n` times its step.
FixtureTree::Files machine_at(int n) {
  std::string interfaces = "Inter-| Receive\n face |bytes\n";
  for (const auto* name : {"lo", "eth0", "bond0", "veth1", "ib0"}) {
    interfaces += fmt::format("{:>6}:{} 0 0 0 0 0 0 0 {} 0 0 0 0 0 0 0\n", name, 1000 * n, 200 * n);
  }
  std::string disks;
  int minor = 0;
  for (const auto* name :
       {"sda", "sda1", "nvme0n1", "nvme0n1p1", "nvme0n10", "nvme0c0n1", "dm-0", "md0", "loop0"}) {
    disks += fmt::format("   8 {} {} 1 0 {} 0 1 0 {} 0 0 0 0\n", minor++, name, 10 * n, 2 * n);
  }
  const auto nfs = fmt::format("device s:/d mounted on /d with fstype nfs4\n\tbytes:\t9 9 9 9 {} {} 0 0\n",
                               6000 * n, 80 * n);
  const std::string port = "sys/class/infiniband/mlx5_0/ports/1/counters/";
  return {{"proc/stat",
           fmt::format("cpu  {0} 0 {0} {1} {0} 0 0 {0} {0} 0\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\nctxt 5\n",
                       100 * n, 400 * n)},
          {"proc/meminfo", "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 250 kB\n"},
          {"proc/pressure/io",
           fmt::format("some avg10=9 avg60=9 avg300=9 total={}\nfull total=0\n", 500'000 * n)},
          {"proc/net/dev", interfaces},
          {"proc/diskstats", disks},
          {"proc/self/mountstats", nfs + nfs},
          {"sys/class/net/eth0/device", ""},
          {"sys/class/net/eth0/speed", "1000\n"},
          {"sys/class/net/bond0/speed", "1000\n"},
          {"sys/class/net/ib0/device", ""},
          {port + "../link_layer", "InfiniBand\n"},
          {port + "../state", "4: ACTIVE\n"},
          {port + "../rate", "200 Gb/sec (4X HDR)\n"},
          {port + "port_rcv_data", std::to_string(5000 * n)},
          {port + "port_xmit_data", std::to_string(50 * n)}};
}

struct Host : testing::Test {
  FixtureTree tree{machine_at(5)};
  HostMeter meter{tree.roots()};
  HostReadings first = meter.read(2s);

  HostReadings after(const FixtureTree::Files& files) {
    tree.write(files);
    return meter.read(2s);
  }
};

TEST_F(Host, AddsTheSpeedsOfPhysicalLinks) { EXPECT_EQ(first.link_bytes_per_s, Reading{201e9 / 8}); }

TEST_F(Host, HasNoRatesBeforeASecondReading) {
  EXPECT_EQ(first.cpu_used_cores, Missing::WarmingUp);
  EXPECT_EQ(first.rx_bytes_per_s, Missing::WarmingUp);
  EXPECT_EQ(first.memory_used_bytes, 750.0 * 1024);
}

TEST_F(Host, CountsNeitherIowaitNorStealAsUse) {
  const auto host = after(machine_at(6));
  EXPECT_EQ(host.cpu_total_cores, 4.0);
  EXPECT_EQ(host.cpu_used_cores, 1.0);
  EXPECT_NEAR(*host.storage_pressure_pct, 25, 1e-9);
  EXPECT_EQ(host.cpu_pressure_pct, Missing::NotSupported);
}

TEST_F(Host, CountsEachByteOfTheNetworkOnce) {
  const auto host = after(machine_at(6));
  EXPECT_EQ(host.infiniband_rx_bytes_per_s, 10'000.0);
  EXPECT_EQ(host.rx_bytes_per_s, 10'500.0);
  EXPECT_EQ(host.tx_bytes_per_s, 200.0);
  EXPECT_EQ(host.loopback_bytes_per_s, 500.0);
}

TEST_F(Host, CountsEachByteOfStorageOnce) {
  const auto host = after(machine_at(6));
  EXPECT_EQ(host.nfs_read_bytes_per_s, 3000.0);
  EXPECT_EQ(host.read_bytes_per_s, 3000.0 + (3 * 2560));
  EXPECT_EQ(host.write_bytes_per_s, 40.0 + (3 * 512));
}

TEST_F(Host, GivesNoRateAcrossARestartOfTheCounters) {
  EXPECT_EQ(after(machine_at(1)).rx_bytes_per_s, Missing::CounterReset);
  EXPECT_EQ(after(machine_at(2)).rx_bytes_per_s, 10'500.0);
}

TEST_F(Host, TakesGarbageForMissing) {
  const auto host = after({{"proc/stat", "cpu x"}, {"proc/meminfo", ""}, {"proc/net/dev", "eth0: ?"}});
  EXPECT_EQ(host.cpu_used_cores, Missing::ReadFailed);
  EXPECT_EQ(host.memory_used_bytes, Missing::ReadFailed);
  EXPECT_EQ(host.rx_bytes_per_s, Missing::ReadFailed);
}

}  // namespace
}  // namespace gpusol
