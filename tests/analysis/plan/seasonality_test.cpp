#include "support/demand.hpp"

namespace gpusol::made_up {
namespace {

TEST(OffPeak, SaysWhetherNowIsPeakTime) {
  const Frames frames = record_days(3, {daily(5, 30)});
  const int next_peak = (3 * day) + (5 * hour);
  EXPECT_EQ(first_plan(frames, {.now = time_at(next_peak)}).off_peak.value().is_peak_now, true);
  EXPECT_EQ(first_plan(frames, {.now = time_at(next_peak + (12 * hour))}).off_peak.value().is_peak_now,
            false);
}

TEST(Trend, GivesADateWithItsUncertaintyAndTheDriftOfLatency) {
  // The daily peak starts at 20.5%, give or take a half, and grows by one point a day.
  const Script growing = [](int second) {
    const int odd_day = second / day % 2;
    return busy(daily_wave(0.3, 1, second) * (20 + (static_cast<double>(second) / day) + odd_day));
  };
  Frames frames = as_replicas(record_days(14, {growing}));
  for (Frame& frame : frames)
    add_servers(frame, {.kv_cache_pct = 1, .per_token_s = second_of(frame) < 7 * day ? 0.02 : 0.03});
  const planning::Trend trend = first_plan(frames).trend;
  const double true_day = (100 / 1.2) - 20.5;
  const double earliest = second_at(trend.earliest.value()) / day;
  const double likely = second_at(trend.runs_out.value()) / day;
  const double latest = second_at(trend.latest.value()) / day;
  EXPECT_LT(earliest, std::min(true_day, likely));
  EXPECT_GT(latest, std::max(true_day, likely));
  EXPECT_LT(latest - earliest, 30);
  EXPECT_NEAR(*trend.per_token_drift_pct, 50, 0.1);
  EXPECT_EQ(trend.uptime_pct, 100.0);
}

TEST(Trend, GivesNoDateForALoadThatDoesNotGrow) {
  const planning::Trend trend = first_plan(record_days(14, {daily(5, 30)})).trend;
  EXPECT_FALSE(trend.runs_out) << to_rfc3339(*trend.runs_out);
}

}  // namespace
}  // namespace gpusol::made_up
