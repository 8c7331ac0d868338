#include "sources/live/host/workload_tracker.hpp"

#include <gtest/gtest.h>
#include <sys/inotify.h>

#include "base/number_format.hpp"
#include "sources/live/host/owner.hpp"
#include "sources/live/host/pid_check.hpp"
#include "support/fixture_process.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

const std::string container_id(64, 'c');

struct Workloads : testing::Test {
  FixtureTree tree;
  WorkloadTracker tracker{tree.roots()};

  Frame sample(const std::vector<int>& gpu_pids, bool pids_are_local = true) {
    Frame frame{.host = {.cpu_total_cores = 16.0}};
    for (const int pid : gpu_pids) frame.processes.push_back({.pid = pid, .gpus = {{.id = "GPU-a"}}});
    tracker.update(frame, 2s, ByteCounts{{{"8:0", {}}}}, pids_are_local);
    return frame;
  }
};

TEST(Owner, IsKnownFromTheCgroupPath) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/slurm_n1/uid_7/job_4411/step_0", "slurm slurm/4411"},
      {"/system.slice/n1_slurmstepd.scope/job_9/step_batch/user/task_0", "slurm slurm/9"},
      {"/kubepods/burstable/pod0a1b2c3d-1111/" + container_id, "kubernetes pod/0a1b2c3d-1111"},
      {"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0a1b2c3d_1111.slice/crio-x.scope",
       "kubernetes pod/0a1b2c3d-1111"},
      {"/system.slice/docker-" + container_id + ".scope", "docker container/cccccccccccc"},
      {"/docker/" + container_id, "docker container/cccccccccccc"},
      {"/machine.slice/libpod-" + container_id + ".scope/container", "podman container/cccccccccccc"},
      {"/kubepods/pod0a1b2c3d/" + container_id + "/system.slice/slurmstepd.scope/job_12/step_0",
       "slurm slurm/12"},
      {"/slurm/uid_7/job_5/step_0/docker-" + container_id + ".scope", "slurm slurm/5"},
      {"/../../pod0a1b2c3d-1111/" + container_id, "kubernetes pod/0a1b2c3d-1111"},
      {"/system.slice/slurmstepd.scope/system", ""},
      {"/user.slice/job_7/session-3.scope", ""},
  };
  for (const auto& [path, expected] : cases) {
    const auto owner = owner_of_cgroup(path);
    EXPECT_EQ(owner ? owner->scheduler + ' ' + owner->id : "", expected);
  }
}

TEST_F(Workloads, APodIsMeasuredFromTheCgroupNamespaceOfAnotherPod) {
  const std::string pod = "kubepods-burstable-pod0a1b2c3d.slice";
  const std::string folder = "sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice/" + pod;
  tree.write(
      files_of({.pid = 50, .cgroups = "0::/../../" + pod + "/cri-containerd-" + container_id + ".scope\n"}));
  tree.write({{folder + "/cri-containerd-" + container_id + ".scope/cpu.max", "400000 100000"},
              {folder + "/memory.current", "5000"},
              {folder + "/cpu.stat", "usage_usec 0\n"}});
  sample({50});
  tree.write({{folder + "/cpu.stat", "usage_usec 6000000\n"}});
  const WorkloadReadings readings = sample({50}).workloads.at(0).readings;
  EXPECT_EQ(readings.cpu_used_cores, 3.0);
  EXPECT_EQ(readings.cpu_allocated_cores, 4.0);
  EXPECT_EQ(readings.memory_used_bytes, 5000.0);
}

TEST_F(Workloads, APodUnderV2HasItsTightestLimitsAndItsContainersThrottling) {
  const std::string pod = "sys/fs/cgroup/kubepods/pod0a1b2c3d/";
  const auto counters = [&](int n) -> FixtureTree::Files {
    return {
        {pod + "cpu.stat", fmt::format("usage_usec {}\nnr_periods 0\nnr_throttled 0\n", 7'000'000 * n)},
        {pod + "main/cpu.stat", fmt::format("nr_periods {}\nnr_throttled {}\n", 20 * n, 5 * n)},
        {pod + "io.stat", fmt::format("8:0 rbytes={0} wbytes=0\n253:0 rbytes={0} wbytes=0\n", 600 * n)},
        {"proc/50/net/dev", fmt::format("lo: {0}0 0 0 0 0 0 0 0 0\neth0: {0} 0 0 0 0 0 0 0 0\n", 80 * n)}};
  };
  tree.write(files_of({.pid = 50, .cgroups = "0::/kubepods/pod0a1b2c3d/main\n"}));
  tree.write({{pod + "cpu.max", "400000 100000"},
              {pod + "main/cpu.max", "400000 100000"},
              {pod + "memory.max", "max"},
              {pod + "../memory.max", "9000"},
              {pod + "memory.current", "5000"},
              {pod + "memory.stat", "active_file 9\ninactive_file 1000\n"},
              {"proc/50/ns/net", "-> net:[2]"},
              {"proc/1/ns/net", "-> net:[1]"}});
  tree.write(counters(1));
  sample({50});
  tree.write(counters(2));
  const Workload workload = sample({50}).workloads.at(0);
  const auto& r = workload.readings;
  EXPECT_EQ(workload.id + ' ' + workload.user, "pod/0a1b2c3d 54321");
  EXPECT_EQ((std::vector{r.cpu_used_cores, r.cpu_allocated_cores, r.cpu_throttled_pct, r.memory_used_bytes,
                         r.memory_allocated_bytes, r.read_bytes_per_s, r.rx_bytes_per_s}),
            (std::vector<Reading>{3.5, 4.0, 25.0, 4000.0, 9000.0, 300.0, 40.0}));
}

TEST_F(Workloads, APodIsNamedByTheKubeletsLogs) {
  tree.write(files_of({.pid = 50, .cgroups = "0::/kubepods/pod0a1b2c3d/" + container_id}));
  tree.write(files_of({.pid = 51, .cgroups = "0::/kubepods/pod99999999/main"}));
  tree.write({{"log/pods/ml_web-0_0a1b2c3d/main/0.log", ""},
              {"log/pods/ml_web-0_0a1b2c3e/main/0.log", ""},
              {"log/containers/web-0_ml_side-car-" + std::string(64, 'd') + ".log", ""},
              {"log/containers/web-0_ml_llm-server-" + container_id + ".log", ""}});
  const auto pods = sample({50, 51}).workloads;
  EXPECT_EQ(pods.at(0).name_space + ' ' + pods.at(0).name + ' ' + pods.at(0).container,
            "ml web-0 llm-server");
  EXPECT_EQ(pods.at(1).name, "");
}

TEST_F(Workloads, ASlurmJobUnderV1HasItsCpuSetAndNotItsSteps) {
  const std::string job = "/slurm/uid_7/job_4411";
  const auto in = [&](std::string_view controller, std::string_view file) {
    return fmt::format("sys/fs/cgroup/{}{}/{}", controller, job, file);
  };
  tree.write(files_of(
      {.pid = 50,
       .cgroups = fmt::format(
           "4:cpu,cpuacct:{0}/step_0\n3:cpuset:{0}/step_0\n2:memory:{0}/step_0\n1:blkio:/system.slice\n",
           job)}));
  tree.write({{"proc/50/environ", "A=1\0SLURM_JOB_NAME=train\0SLURM_JOB_ID=666\0"s},
              {in("cpu,cpuacct", "cpuacct.usage"), "0"},
              {in("cpu,cpuacct", "step_0/cpu.cfs_quota_us"), "-1"},
              {in("cpuset", "cpuset.effective_cpus"), "0-3,8,10-12"},
              {in("cpuset", "step_0/cpuset.effective_cpus"), "0"},
              {in("memory", "memory.usage_in_bytes"), "700"},
              {in("memory", "memory.stat"), "total_inactive_file 200"},
              {in("memory", "step_0/memory.limit_in_bytes"), "9223372036854771712"},
              {in("memory", "memory.limit_in_bytes"), "4096"},
              {"sys/fs/cgroup/blkio/system.slice/blkio.throttle.io_service_bytes", "8:0 Read 5"}});
  sample({50});
  tree.write({{in("cpu,cpuacct", "cpuacct.usage"), "4000000000"}});
  const Workload workload = sample({50}).workloads.at(0);
  const auto& r = workload.readings;
  EXPECT_EQ(workload.id + ' ' + workload.name, "slurm/4411 train");
  EXPECT_EQ((std::vector{r.cpu_used_cores, r.cpu_allocated_cores, r.cpu_throttled_pct, r.memory_used_bytes,
                         r.memory_allocated_bytes, r.read_bytes_per_s, r.rx_bytes_per_s}),
            (std::vector<Reading>{2.0, 8.0, Missing::NoLimit, 500.0, 4096.0, Missing::NotVisible,
                                  Missing::NotSeparable}));
}

TEST_F(Workloads, AnOpaqueSlurmIdGivesWayToTheJobsNumber) {
  tree.write(files_of({.pid = 50, .cgroups = "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0\n"}));
  tree.write({{"proc/50/environ", "SLURM_JOB_ID=77\0"s}});
  EXPECT_EQ(sample({50}).processes.at(0).workload, "slurm/77");
}

TEST_F(Workloads, AWatchedCgroupNeedsNoGpuAndEndsWithItsFolder) {
  tree.write({{"sys/fs/cgroup/prep.service/memory.current", "42"}});
  ASSERT_EQ(tracker.watch(tree.roots().sysfs + "/fs/cgroup/prep.service").error_or(""), "");
  const Workload workload = sample({}).workloads.at(0);
  EXPECT_EQ(workload.id, "cgroup/prep.service");
  EXPECT_EQ(workload.readings.memory_used_bytes, 42.0);
  tree.remove("sys/fs/cgroup/prep.service");
  EXPECT_EQ(sample({}).workloads.size(), 0U);
}

TEST_F(Workloads, ATreeReachesUpToItsLauncherAndCountsAReapedChildOnce) {
  tree.write({{"sys/fs/cgroup/user.slice/cpu.max", "max 100000"}});
  tree.write(files_of({.pid = 10, .name = "bash", .children = "20"}));
  tree.write(files_of({.pid = 20, .parent = 10, .name = "torchrun", .children = "30"}));
  tree.write(files_of({.pid = 30, .parent = 20, .children = "40"}));
  tree.write(files_of({.pid = 40, .parent = 30, .group = 30, .ticks = 5000}));
  sample({30});
  tree.remove("proc/40");
  tree.write(files_of({.pid = 30, .parent = 20, .ticks = 200, .reaped_ticks = 5100}));
  const Frame frame = sample({30});
  EXPECT_EQ(frame.processes.at(0).cpu_cores, 1.0);
  EXPECT_EQ(frame.workloads.at(0).id, "process/20");
  EXPECT_EQ(frame.workloads.at(0).readings.cpu_used_cores, 1.5);
  EXPECT_EQ(frame.workloads.at(0).readings.cpu_allocated_cores, Missing::NoLimit);
}

TEST_F(Workloads, AWatchedProcessHasItsRatesItsMemoryAndTheCoresThatItIsPinnedTo) {
  FixtureProcess process{.pid = 50, .ticks = 700, .rss_mib = 200, .written_mib = 9, .allowed_cpus = "2"};
  tree.write(files_of(process));
  ASSERT_EQ(tracker.watch("50").error_or(""), "");
  EXPECT_EQ(sample({}).workloads.at(0).readings.cpu_used_cores, Missing::WarmingUp);
  process.ticks += 200;
  process.written_mib += 40;
  tree.write(files_of(process));
  const WorkloadReadings r = sample({}).workloads.at(0).readings;
  EXPECT_EQ((std::vector{r.cpu_used_cores, r.cpu_allocated_cores, r.memory_used_bytes, r.read_bytes_per_s,
                         r.write_bytes_per_s}),
            (std::vector<Reading>{1.0, 1.0, 200 * mebibyte, 0.0, 20 * mebibyte}));
}

TEST_F(Workloads, ChildrenThatComeAndGoAreCountedOnce) {
  // One child at a time uses a whole core for 1.5 s, so some live and die between two samples.
  tree.write(files_of({.pid = 20}));
  ASSERT_EQ(tracker.watch("20").error_or(""), "");
  sample({});
  for (int ticks = 200; ticks <= 1200; ticks += 200) {
    const int child = 21 + (ticks / 150);
    for (int ended = 21; ended < child; ++ended) tree.remove(fmt::format("proc/{}", ended));
    tree.write(
        files_of({.pid = 20, .reaped_ticks = ticks - (ticks % 150), .children = std::to_string(child)}));
    tree.write(files_of({.pid = child, .parent = 20, .ticks = ticks % 150}));
    EXPECT_EQ(sample({}).workloads.at(0).readings.cpu_used_cores, 1.0) << "after " << ticks << " ticks";
  }
}

TEST_F(Workloads, NewThreadsAreNotTakenForChildren) {
  // In its own PID namespace, the tracker looks at each new PID, and threads have PIDs too.
  tree.write({{"proc/self", fmt::format("-> {}", ::getpid())}, {"proc/loadavg", "0 0 0 1/9 50\n"}});
  tree.write(files_of({.pid = 20}));
  WorkloadTracker own{tree.roots()};
  ASSERT_EQ(own.watch("20").error_or(""), "");
  Frame before;
  own.update(before, 2s, {}, true);
  tree.write({{"proc/loadavg", "0 0 0 1/9 52\n"}});
  tree.write(files_of({.pid = 51, .parent = 20, .rss_mib = 100}));
  tree.write(files_of({.pid = 52, .parent = 20, .rss_mib = 100, .is_thread = true}));
  Frame after;
  own.update(after, 2s, {}, true);
  EXPECT_EQ(after.workloads.at(0).readings.memory_used_bytes, 101 * mebibyte);
}

TEST_F(Workloads, ARankInASessionOfItsOwnBelongsToTheJobAndIsNoHelper) {
  tree.write(files_of({.pid = 20, .children = "30 31"}));
  tree.write(files_of({.pid = 30, .parent = 20}));
  tree.write(files_of({.pid = 31, .parent = 20}));
  ASSERT_EQ(tracker.follow_job(20).error_or(""), "");
  sample({20, 30});
  tree.write(files_of({.pid = 30, .parent = 20, .ticks = 200}));
  tree.write(files_of({.pid = 31, .parent = 20, .ticks = 200}));
  const Frame frame = sample({20, 30});
  EXPECT_EQ(frame.processes.at(1).workload, "process/20");
  ASSERT_EQ(frame.workloads.size(), 1U);
  EXPECT_EQ(frame.workloads[0].readings.cpu_used_cores, 2.0);
  EXPECT_EQ(frame.workloads[0].readings.cpu_saturated_helpers, 1.0);  // Process 31, which has no GPU.
}

TEST_F(Workloads, AJobThatWasRunningCountsFromNowAndEndsWithItsProcess) {
  tree.write(files_of({.pid = 20, .ticks = 90'000}));
  ASSERT_EQ(tracker.follow_job(20).error_or(""), "");
  sample({20});
  tree.write(files_of({.pid = 20, .ticks = 90'100}));
  EXPECT_EQ(sample({20}).workloads.at(0).readings.cpu_used_cores, 0.5);
  EXPECT_FALSE(tracker.job_has_ended());
  tree.write({{"proc/20/stat", ""}});  // A file that is held open gives no text once its process has gone.
  sample({});
  EXPECT_TRUE(tracker.job_has_ended());
}

TEST_F(Workloads, AReusedPidStartsAfresh) {
  tree.write(files_of({.pid = 50, .name = "old"}));
  sample({50});
  tree.write(files_of({.pid = 50, .ticks = 900, .start = 8, .name = "new"}));
  const Frame frame = sample({50});
  EXPECT_EQ(frame.processes.at(0).command, "new train.py");
  EXPECT_EQ(frame.processes.at(0).cpu_cores, Missing::WarmingUp);
  EXPECT_EQ(frame.workloads.at(0).name, "new");
}

TEST_F(Workloads, APidOfAnotherNamespaceIsNamedOnlyIfThatProcessHasAGpuOpen) {
  tree.write(files_of({.pid = 50}));
  tree.write(files_of({.pid = 60}));
  tree.write({{"proc/50/fd/3", "-> /etc/hosts"}, {"proc/60/fd/3", "-> /dev/nvidiactl"}});
  const Frame frame = sample({50, 60, 70}, false);
  EXPECT_EQ((std::vector{frame.processes.at(0).command, frame.processes.at(2).command}),
            (std::vector{""s, ""s}));
  EXPECT_EQ(frame.processes.at(0).rss_bytes, Missing::NotVisible);
  EXPECT_TRUE(frame.processes.at(1).resolved);
}

TEST_F(Workloads, DriverPidsAreLocalOnlyWhereTheNamespacesAgree) {
  const std::string procfs = tree.roots().procfs;
  tree.write({{"proc/self/ns/pid", "-> pid:[4026532999]"}});
  EXPECT_FALSE(driver_pids_are_local(procfs, false));
  EXPECT_TRUE(driver_pids_are_local(procfs, true));
  tree.write({{"proc/2/stat",
               "2 (kthreadd) S 0 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 0 0 0"}});  // The host's /proc.
  EXPECT_TRUE(driver_pids_are_local(procfs, false));
  EXPECT_FALSE(driver_pids_are_local(procfs, true));
}

TEST_F(Workloads, OtherProcessesAreNeverRead) {
  tree.write(files_of({.pid = 50}));
  tree.write(files_of({.pid = 51}));
  const Fd events{::inotify_init1(IN_NONBLOCK)};
  ASSERT_GE(::inotify_add_watch(events.get(), (tree.roots().procfs + "/51").c_str(), IN_OPEN), 0);
  std::array<char, 256> event{};
  sample({50});
  sample({50});
  EXPECT_LT(::read(events.get(), event.data(), event.size()), 0);
  sample({51});
  EXPECT_GT(::read(events.get(), event.data(), event.size()), 0);
}

TEST_F(Workloads, ProcessesThatLeaveAreForgotten) {
  ProcessTable table{tree.roots().procfs};
  tree.write(files_of({.pid = 50}));
  for (int pid = 50; pid < 5000; ++pid) {
    table.start_round(1s);
    table.find(pid);
  }
  EXPECT_LE(table.size(), 2U);
}

}  // namespace
}  // namespace gpusol
