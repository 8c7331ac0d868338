#include "analysis/live/timeline.hpp"

#include <gtest/gtest.h>

#include "support/frames.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

void feed(Timeline& timeline, Frame frame) {
  timeline.add(frame);
  timeline.keep(std::move(frame));
}

TEST(Timeline, KeepsFewerSnapshotsWithAgeButAllOfTheLastSeconds) {
  // The findings play no part here, and working them out every five seconds would take most of the time.
  Timeline timeline{{.steady_s = 600}, 200'000};
  for (int second = 0; second < 3000; ++second) feed(timeline, busy_frame(second, 1));
  const Snapshot* snapshot = timeline.at("n1", Time::min());
  EXPECT_EQ(snapshot->frame.time, busy_frame(0, 0).time);
  std::vector<Time> times;
  for (; snapshot != nullptr; snapshot = timeline.after(*snapshot, snapshot->frame.time))
    times.push_back(snapshot->frame.time);
  EXPECT_LT(times.size(), 120U);
  EXPECT_EQ(times.back() - times[times.size() - 11], 10s);
  for (std::size_t at = 1; at < times.size(); ++at)
    EXPECT_LE(times[at] - times[at - 1], 1s + ((times.back() - times[at]) / 5));
}

TEST(Timeline, ChartsAgreeAtEveryDistanceAndLeaveGaps) {
  Timeline timeline{{}, 0};
  constexpr int hours = 4;
  for (int second = 1; second <= hours * 3600; ++second) {
    Frame frame = busy_frame(second, 1, 0);
    frame.gpus[0].readings.compute_sol_pct =
        second <= 3600 || second > 7200 ? Reading{second / 200.0} : Missing::InUse;
    timeline.add(frame);
    if (second == hours * 3600) timeline.keep(frame);
  }
  const Snapshot& now = *timeline.at("n1", Time::max());
  const auto parts = [&](Seconds length, std::size_t count) {
    return timeline.parts(now, "GPU-0", signal::Compute,
                          {now.frame.time - to_duration(length), now.frame.time}, count);
  };
  EXPECT_DOUBLE_EQ(*parts(1min, 60).back().mean(), 72);
  EXPECT_NEAR(*parts(1h, 1).front().mean(), 63, 0.1);
  EXPECT_NEAR(*parts(4h, 4).front().mean(), 9, 0.1);
  EXPECT_EQ(parts(4h, 12)[4].covered().count(), 0);
}

TEST(Timeline, SurvivesAClockThatIsSetBack) {
  Timeline timeline{{}, 1'000'000};
  for (const int second : {100, 101, 102, 50, 51}) feed(timeline, busy_frame(second, 1));
  EXPECT_EQ(timeline.at("n1", Time::max())->frame.time, busy_frame(51, 0).time);
}

}  // namespace
}  // namespace gpusol
