#include "sources/live/host/allocations.hpp"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "support/fixture_process.hpp"

namespace gpusol {
namespace {

using testing::ElementsAre;

struct Allocated : testing::Test {
  FixtureTree tree;

  /// Each workload as "ID NAMESPACE/NAME USER: GPUS", on a node with four GPUs.
  [[nodiscard]] std::vector<std::string> holders(std::vector<Workload> with_processes = {}) const {
    Frame frame{.workloads = std::move(with_processes)};
    for (int index = 0; index < 4; ++index) frame.gpus.push_back({{fmt::format("GPU-{}", index)}, index});
    Allocations{tree.roots()}.add_to(frame);
    std::vector<std::string> found;
    found.reserve(frame.workloads.size());
    for (const Workload& own : frame.workloads)
      found.push_back(fmt::format("{} {}/{} {}: {}", own.id, own.name_space, own.name, own.user,
                                  fmt::join(own.gpus, " ")));
    return found;
  }

  /// A step whose first process is slurmstepd. Spaces part the variables.
  void add_step(const std::string& folder, int pid, std::string variables) const {
    std::ranges::replace(variables, ' ', '\0');
    tree.write(files_of({.pid = pid}));
    tree.write({{fmt::format("sys/fs/cgroup/{}/cgroup.procs", folder), fmt::format("9\n{}\n", pid)},
                {fmt::format("proc/{}/environ", pid), variables + '\0'}});
  }
};

const std::string slurm_scope = "system.slice/slurmstepd.scope/";

TEST_F(Allocated, ASlurmJobHoldsItsGpusWithoutAProcessOnThem) {
  add_step(slurm_scope + "job_7/step_batch/user/task_0", 70,
           "SLURM_JOB_ID=7 SLURM_JOB_NAME=nb SLURM_JOB_GPUS=0,1");
  add_step("freezer/slurm/uid_5/job_8/step_batch", 80, "SLURM_JOB_ID=8 SLURM_JOB_GPUS=3");
  add_step(slurm_scope + "job_9/step_batch/user/task_0", 90, "SLURM_JOB_ID=9");
  EXPECT_THAT(holders(), ElementsAre("slurm/7 /nb 54321: GPU-0 GPU-1", "slurm/8 / 54321: GPU-3"));
  EXPECT_THAT(holders({{.id = "slurm/7", .gpus = {"GPU-1"}}}),
              ElementsAre("slurm/7 / : GPU-1 GPU-0", testing::_));
}

// These are the variables that Slurm 22.05 gave a step on a job's second node.
TEST_F(Allocated, AStepHasItsOwnGpusAndNotThoseOfTheFirstNode) {
  add_step(slurm_scope + "s5K1KKYAYG5D00/step_0/user/task_1", 70,
           "SLURM_JOB_ID=2 SLURM_JOB_GPUS=2,3 SLURM_STEP_GPUS=0,1");
  EXPECT_THAT(holders(), ElementsAre("slurm/2 / 54321: GPU-0 GPU-1"));
}

TEST_F(Allocated, SlurmsNumbersAreThoseOfTheDeviceFilesAndNeverTakeAGpuFromItsUser) {
  for (int index = 0; index < 4; ++index) {
    tree.write({{fmt::format("proc/driver/nvidia/gpus/0000:0{}:00.0/information", index),
                 fmt::format("GPU UUID: \t GPU-{}\nDevice Minor: \t {}\n", index, 3 - index)}});
  }
  add_step(slurm_scope + "job_7/step_batch/user/task_0", 70, "SLURM_JOB_ID=7 SLURM_JOB_GPUS=0");
  EXPECT_THAT(holders(), ElementsAre("slurm/7 / 54321: GPU-3"));
  EXPECT_THAT(holders({{.id = "slurm/6", .gpus = {"GPU-3"}}}),
              ElementsAre("slurm/6 / : GPU-3", "slurm/7 / 54321: GPU-0"));
}

TEST_F(Allocated, APodHoldsWhatTheKubeletGaveItForAsLongAsItHasACgroup) {
  tree.write(
      {{"kubelet/device-plugins/kubelet_internal_checkpoint", R"({"Data":{"PodDeviceEntries":[
      {"PodUID":"aaaaaaaa-1","ResourceName":"nvidia.com/gpu","DeviceIDs":{"0":["GPU-0"],"1":["GPU-2"]}},
      {"PodUID":"aaaaaaaa-1","ResourceName":"rdma/hca","DeviceIDs":{"0":["1"]}},
      {"PodUID":"bbbbbbbb-2","ResourceName":"nvidia.com/gpu","DeviceIDs":["GPU-3::0"]},
      {"PodUID":"cccccccc-3","ResourceName":"nvidia.com/gpu","DeviceIDs":["GPU-3::1"]},
      {"PodUID":"dddddddd-4","ResourceName":"nvidia.com/gpu","DeviceIDs":["GPU-1"]}]}})"},
       {"log/pods/lab_notebook_aaaaaaaa-1/main/0.log", ""},
       {"sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podaaaaaaaa_1.slice/x", ""},
       {"sys/fs/cgroup/kubepods.slice/kubepods-podbbbbbbbb_2.slice/x", ""},
       {"sys/fs/cgroup/memory/kubepods/besteffort/podcccccccc-3/x", ""}});
  EXPECT_THAT(holders(), ElementsAre("pod/aaaaaaaa-1 lab/notebook : GPU-0 GPU-2", "pod/bbbbbbbb-2 / : GPU-3",
                                     "pod/cccccccc-3 / : GPU-3"));
}

}  // namespace
}  // namespace gpusol
