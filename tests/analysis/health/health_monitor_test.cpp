#include "support/faults.hpp"

namespace gpusol::made_up {
namespace {

TEST(HealthMonitor, PassesEveryCheckOfASoundNode) {
  const NodeHealth health = health_after(sound_node(10, 2), {.expected_gpus = 2});
  EXPECT_THAT(health.faults, testing::IsEmpty());
  EXPECT_EQ(fmt::to_string(fmt::join(health.node.passed, " ")), "gpu-count driver");
  for (const std::size_t gpu : {0, 1}) {
    EXPECT_EQ(fmt::to_string(fmt::join(health.gpus.at(gpu).passed, " ")),
              "presence ecc-uncorrected ecc-corrected remapping recovery xid pcie-width pcie-speed "
              "pcie-replays link-state link-errors thermal power-brake");
  }
}

TEST(HealthMonitor, MarksOnlyTheGpuThatHasTheFault) {
  Frames frames = sound_node(10, 3);
  frames[0].gpus[1].readings.ecc_uncorrected_total = 2;
  const NodeHealth health = health_after(frames);
  Names statuses;
  for (const Gpu& gpu : frames[0].gpus)
    statuses.emplace_back(name_of(health_status_of(worst_fault(health.faults, gpu.id))));
  EXPECT_EQ(statuses, (Names{"pass", "fail", "pass"}));
}

TEST(HealthMonitor, DoesNotPassASilencedCheck) {
  Frames frames = sound_node(10);
  frames[0].gpus[0].readings.ecc_uncorrected_total = 2;
  EXPECT_THAT(outcome("ecc-uncorrected", frames, {.silenced = {"ecc-uncorrected"}}),
              not_checked("--silence"));
}

TEST(HealthMonitor, ChecksNothingWhenTheAgentHasGone) {
  Frames frames = sound_node(10);
  frames[0].sources = {{.name = "agent", .ok = false}};
  EXPECT_THAT(outcome("presence", frames), not_checked("the agent does not answer"));
  EXPECT_TRUE(health_after(frames).is_unchecked());
}

TEST(HealthMonitor, DatesABurstOfErrorsAndClearsItAfterwards) {
  Frames frames = sound_node(400);
  for (Frame& frame : frames)
    frame.gpus[0].readings.ecc_corrected_total = frame.time < time_at(100) ? 9000 : 9500;
  EXPECT_EQ(outcome("ecc-corrected", between(frames, 0, 90)), "pass");
  EXPECT_EQ(health_after(between(frames, 0, 120)).faults.at(0).summary,
            "Its memory corrects 500 errors a minute.");
  const NodeHealth health = health_after(frames);
  EXPECT_THAT(health.faults, testing::IsEmpty());
  ASSERT_THAT(health.cleared, testing::SizeIs(1));
  EXPECT_EQ(second_at(health.cleared[0].span.from), 100);
  // The burst is within the last minute until second 150, and the fault stands for a minute more.
  EXPECT_EQ(second_at(health.cleared[0].cleared.value()), 210);
}

TEST(HealthMonitor, DoesNotClearAFaultBecauseItCannotBeRead) {
  Frames frames = sound_node(50);
  const std::array<Reading, 5> counts{0, 1, unread, unread, 0};
  for (std::size_t at = 0; at < counts.size(); ++at)
    frames[at].gpus[0].readings.ecc_uncorrected_total = counts.at(at);
  EXPECT_EQ(outcome("ecc-uncorrected", between(frames, 0, 40)), "fail");
  EXPECT_EQ(outcome("ecc-uncorrected", frames), "pass");
  EXPECT_EQ(second_at(health_after(frames).cleared.at(0).cleared.value()), 50);
}

}  // namespace
}  // namespace gpusol::made_up
