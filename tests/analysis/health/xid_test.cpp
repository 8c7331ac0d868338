#include "support/faults.hpp"

namespace gpusol::made_up {
namespace {

/// The Xid comes at second 10, on a GPU whose driver is too old to say when it has recovered.
Frames with_xid(int number, int seconds = 10) {
  Frames frames = sound_node(seconds);
  for (Frame& frame : frames) frame.gpus[0].readings.recovery_action = Missing::NotSupported;
  frames[0].events = {
      {.time = time_at(10), .type = "xid", .name = std::to_string(number), .gpu = "GPU-n1-0"}};
  return frames;
}

double second_when_xid_cleared(const Frames& frames) {
  for (const Fault& fault : health_after(frames).cleared) {
    if (fault.id == "xid") return second_at(fault.cleared.value());
  }
  return NAN;
}

TEST(Xid, TellsTheApplicationFromTheHardware) {
  EXPECT_EQ(outcome("xid", with_xid(31)), "warn (application)");
  EXPECT_EQ(outcome("xid", with_xid(777)), "warn (unknown)");
  for (const int number : {48, 79, 95, 119})
    EXPECT_EQ(outcome("xid", with_xid(number)), "fail (hardware)") << number;
}

TEST(Xid, FailsOnThoseThatNeedAResetOrARestart) {
  for (const int number : {110, 136, 151, 155, 156, 158})
    EXPECT_EQ(outcome("xid", with_xid(number)), "fail (hardware)") << number;
}

TEST(Xid, PassesOnlyIfTheKernelsLogWasRead) {
  Frames frames = sound_node(10);
  EXPECT_EQ(outcome("xid", frames), "pass");
  frames[0].sources = {{.name = "kernel-log", .ok = false, .detail = "the log cannot be read"}};
  EXPECT_THAT(outcome("xid", frames), not_checked("cannot be read"));
}

TEST(Xid, StandsForAnHour) { EXPECT_EQ(second_when_xid_cleared(with_xid(119, 4000)), 10 + hour); }

TEST(Xid, ClearsWhenTheDriverHasRecovered) {
  Frames frames = with_xid(119, 400);
  for (Frame& frame : frames) frame.gpus[0].readings.recovery_action = frame.time < time_at(300) ? 1 : 0;
  EXPECT_EQ(second_when_xid_cleared(frames), 300);
}

}  // namespace
}  // namespace gpusol::made_up
