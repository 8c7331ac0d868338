#include "analysis/plan/wording.hpp"
#include "support/demand.hpp"

// Histories in which a cut would hurt. Each has eight replicas of one GPU.
namespace gpusol::made_up {
namespace {

using testing::HasSubstr;

/// `scale` multiplies a daily wave that peaks at one GPU of load.
Frames service_days(int days, const std::function<double(int)>& scale, int interval_s = hour) {
  const Script share = [=](int second) { return busy(daily_wave(0.2, 1, second) * scale(second) * 100 / 8); };
  return as_replicas(record(days * day, copies(8, share), interval_s));
}

double target_of(const WorkloadPlan& own) { return own.resources[GpuResource].target.value_or(8); }
const std::string& remark_of(const WorkloadPlan& own) { return own.resources[GpuResource].note; }

TEST(SafeCut, CoversAPeakThatComesOnceAMonth) {
  const WorkloadPlan own =
      first_plan(service_days(35, [](int second) { return second / day == 12 ? 4.5 : 1.5; }));
  EXPECT_EQ(sizing(own), "over: 6");
  EXPECT_EQ(own.resources[GpuResource].backtest_size, 6.0);
  EXPECT_EQ(own.resources[GpuResource].over_capacity_pct, 0.0);
}

TEST(SafeCut, CoversAMonthsEndThatWillGrowWithALaunchSince) {
  const auto scale = [](int second) { return (second / day == 8 ? 2.5 : 1) * (second / day >= 20 ? 2 : 1); };
  EXPECT_GE(target_of(first_plan(service_days(35, scale))), 5 * 1.2);
}

TEST(SafeCut, IsNotMadeAfterALaunchAtNightThatHasPassedNoPeakYet) {
  // The data ends at 05:00. By the afternoon the load will be 6 GPUs.
  const int end = (14 * day) + (19 * hour);
  const WorkloadPlan own = first_plan(
      between(service_days(15, [=](int second) { return second < end - (4 * hour) ? 1.5 : 6; }), 0, end));
  EXPECT_LT(*own.resources[GpuResource].max, 1.7);
  EXPECT_EQ(sizing(own), "right: 8");
  EXPECT_THAT(remark_of(own), HasSubstr("has jumped"));
}

TEST(SafeCut, IsNotUndoneByGrowthWithinAMonth) {
  const auto steady = [](int second) { return 1 + (0.04 * second / day); };
  const WorkloadPlan own = first_plan(service_days(28, steady));
  EXPECT_GE(target_of(own), 1.2 * steady(58 * day));
  EXPECT_LT(target_of(own), 8);
  const auto doubling = [](int second) { return 0.4 * std::pow(2, second / (10.0 * day)); };
  EXPECT_GE(target_of(first_plan(service_days(14, doubling))), 8);
}

TEST(SafeCut, TakesNoWeekendForATrend) {
  for (const int days : {7, 9, 12, 14}) {
    const auto weekly = [](int second) { return second / day % 7 < 2 ? 1 : 2.4; };
    EXPECT_EQ(sizing(first_plan(service_days(days, weekly))), "over: 3") << days << " days";
  }
}

TEST(SafeRaise, IsForSteadyGrowthAndNotForOneStepUp) {
  const auto growing = [](int second) { return 3 + (0.12 * second / day); };
  const WorkloadPlan own = first_plan(service_days(14, growing));
  EXPECT_GE(target_of(own), 1.2 * growing(44 * day));
  EXPECT_LE(target_of(own), 1.5 * growing(44 * day));
  EXPECT_EQ(sizing(first_plan(service_days(14, [](int second) { return second < 7 * day ? 2 : 5; }))),
            "right: 8");
}

TEST(SafeRaise, IsForAnHourADayAtFullLoad) {
  const Script share = [](int second) { return busy(second % day < hour ? 100 : 20); };
  EXPECT_EQ(sizing(first_plan(as_replicas(record_days(7, copies(8, share))))), "under: 10");
}

void expect_no_cut(const Frames& frames, const char* reason) {
  const Planned planned{frames};
  const WorkloadPlan& own = planned.plan.workloads.at(0);
  EXPECT_EQ(sizing(own), "too-little-data");
  EXPECT_THAT(remark_of(own), HasSubstr(reason));
  EXPECT_FALSE(std::ranges::contains(own.resources, planning::Verdict::Over, &planning::Resource::verdict));
  EXPECT_EQ(advice_ids(own), Names{});
}

TEST(SafeCut, NeedsEveryHourOfAWeek) {
  const auto flat = [](int) { return 2.0; };
  const auto without = [&](const std::function<bool(int)>& is_missing) {
    Frames frames = service_days(14, flat);
    std::erase_if(frames, [&](const Frame& frame) { return is_missing(second_of(frame)); });
    return frames;
  };
  expect_no_cut(service_days(6, flat), "a whole week");
  expect_no_cut(without([](int second) { return second % day < 9 * hour; }), "10:00 to 19:00 is missing");
  expect_no_cut(without([](int second) { return second / day % 7 == 3; }), "lacks 24 of its 168 hours");
  expect_no_cut(service_days(14, flat, day), "over an hour apart");
  EXPECT_EQ(sizing(first_plan(without([](int second) { return second / day == 3; }))), "over: 3");
}

TEST(SafeCut, KeepsTwoReplicasAndSaysThatItSawNoQueue) {
  const WorkloadPlan own = first_plan(service_days(7, [](int) { return 0.5; }));
  EXPECT_EQ(sizing(own), "over: 2");
  EXPECT_THAT(advice_of(own, "scale-down").summary, HasSubstr("No queue or latency was seen"));
  const WorkloadPlan pair = first_plan(as_replicas(record_days(7, copies(2, daily(2, 20)))));
  EXPECT_EQ(sizing(pair), "right: 2");
  EXPECT_THAT(advice_ids(pair), testing::Not(testing::Contains("autoscale")));
  EXPECT_THAT(pair.settings, testing::Not(HasSubstr("--replicas")));
}

TEST(SafeCut, IsNotMadeWhereRequestsWaitedForAnHourOnce) {
  Frames frames = service_days(14, [](int) { return 2.0; });
  for (Frame& frame : frames)
    add_servers(frame, {.kv_cache_pct = 1, .waiting = second_of(frame) == 3 * day ? 4.0 : 0});
  const WorkloadPlan own = first_plan(frames);
  EXPECT_EQ(sizing(own), "right: 8");
  EXPECT_EQ(advice_ids(own), Names{});
}

TEST(SafeCut, LetsNoAutoscalerGoBelowARiseThatIsFasterThanAReplicaStarts) {
  const Script bursts = [](int second) { return busy(second % day < 2 * hour ? 45 : 5); };
  EXPECT_THAT(advice_ids(first_plan(as_replicas(record_days(7, copies(8, bursts))))),
              testing::Not(testing::Contains("autoscale")));
}

TEST(OldData, SaysHowOldItIsAndNothingAboutToday) {
  const Planned planned{service_days(7, [](int) { return 2.0; }), {.now = time_at(47 * day)}};
  const WorkloadPlan& own = planned.plan.workloads.at(0);
  EXPECT_THAT(summary_of(planned.plan).at(0), HasSubstr("It is 40 days old"));
  EXPECT_EQ(own.off_peak.value().next, std::nullopt);
  EXPECT_EQ(own.off_peak.value().is_peak_now, std::nullopt);
}

}  // namespace
}  // namespace gpusol::made_up
