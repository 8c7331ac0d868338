#include "support/faults.hpp"

namespace gpusol::made_up {
namespace {

TEST(GpuCount, FailsANodeWithFewerGpusThanExpected) {
  EXPECT_EQ(outcome("gpu-count", sound_node(10, 2), {.expected_gpus = 2}), "pass");
  EXPECT_EQ(outcome("gpu-count", sound_node(10, 1), {.expected_gpus = 2}), "fail");
  EXPECT_EQ(health_after(sound_node(10, 1), {.expected_gpus = 2}).faults.at(0).summary,
            "1 GPU of the 2 expected can be found.");
  EXPECT_THAT(outcome("gpu-count", sound_node(10)), not_checked("--expect-gpus"));
}

TEST(Driver, FailsOnlyANodeThatShouldHaveAGpu) {
  EXPECT_EQ(outcome("driver", sound_node(10)), "pass");
  Frames frames = sound_node(10, 0);
  frames[0].sources = {{.name = "nvml", .ok = false, .detail = "The driver is not loaded"}};
  EXPECT_EQ(outcome("driver", frames, {.needs_gpu = true}), "also gpu-count; fail (nvml)");
  EXPECT_THAT(outcome("driver", frames), not_checked("no GPU is known"));
}

TEST(InfinibandState, FailsForAPortThatIsDown) {
  Frames frames = sound_node(10);
  EXPECT_THAT(outcome("infiniband-state", frames), not_checked("no InfiniBand"));
  frames[0].ports = {{"mlx5_0/1", true, 0}, {"mlx5_1/1", true, 0}};
  EXPECT_EQ(outcome("infiniband-state", frames), "pass");
  frames[0].ports[1].is_up = false;
  EXPECT_EQ(outcome("infiniband-state", frames), "fail");
  EXPECT_EQ(health_after(frames).faults.at(0).summary,
            "1 port of the fabric, in use before, is down: mlx5_1/1.");
}

TEST(InfinibandErrors, WarnsOnlyWhileTheCountGrows) {
  Frames frames = sound_node(60);
  for (Frame& frame : frames) frame.ports = {{"a/1", true, second_of(frame)}};
  EXPECT_EQ(outcome("infiniband-errors", frames), "warn");
  for (Frame& frame : frames) frame.ports = {{"a/1", true, 9000}};
  EXPECT_EQ(outcome("infiniband-errors", frames), "pass");
}

}  // namespace
}  // namespace gpusol::made_up
