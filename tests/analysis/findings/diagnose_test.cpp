#include <random>

#include "model/throttle.hpp"
#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

TEST(Diagnose, RanksFindingsByWhatTheyCost) {
  const Diagnosis result = judge(
      record(30, {always({.used_gib = 1}), always({.sm = 80, .tensor = 15, .dram = 30, .used_gib = 5}),
                  always({.sm = 10, .tensor = 2, .fp32 = 1, .integer = 1, .dram = 3, .used_gib = 20})}));
  EXPECT_THAT(result, finds_only({"underfilled", "latency-bound", "compute-bound"}));
}

TEST(Diagnose, GivesNoWarningForAHealthyJobWithNoiseStartUpAndAFewCheckpoints) {
  std::mt19937 random{4};
  const Script rank = [&](int second) -> Activity {
    if (second < 90 || second % 600 >= 570) return idle(std::min(79, second));
    return {.busy = std::uniform_real_distribution<>{88, 100}(random),
            .sm = 85,
            .tensor = std::uniform_real_distribution<>{38, 58}(random),
            .used_gib = 79,
            .throttle = throttle_from_mask(throttle_bit("power-cap")),
            .clock_mhz = 1600,
            .power_w = 690};
  };
  const Report report = report_on(record(2250, copies(4, rank), 3));
  EXPECT_THAT(report.diagnosis, finds_only({"compute-bound", "throttled"}));
  for (const Finding& finding : report.diagnosis.findings)
    EXPECT_EQ(finding.severity, Severity::Info) << finding;
  // The start takes 90 s, and so do the three checkpoints.
  EXPECT_EQ(shares_of(report), (Names{"start-up 4%", "steady 92%", "pause 4%"}));
}

TEST(Diagnose, KeepsMarkedPhasesApart) {
  const Script gpu = [waiting = cycle(1, 1, stalling)](int second) {
    return second >= 20 && second < 160 ? Activity{} : waiting(second);
  };
  Frames frames = held_by({}, record(200, {gpu}));
  std::string phase;
  for (Frame& frame : frames) {
    if (const int second = second_of(frame); second == 20 || second == 160) {
      phase = second == 20 ? "train" : "eval";
      frame.events.push_back({.time = time_at(second), .type = "mark", .name = phase});
    }
    frame.job = {.workload = "process/7", .phase = phase};
  }
  const Report report = report_on(frames);
  EXPECT_EQ(shares_of(report), (Names{"start-up 10%", "train 70%", "eval 20%"}));
  EXPECT_THAT(report.diagnosis, finds_only({"compute-bound"}));
}

TEST(Diagnose, GoesByTheUsersThresholdsAndLeavesOutWhatIsSilenced) {
  const Frames frames = record(30, {always(stalling)});
  EXPECT_THAT(judge(frames, {.compute_bound_pct = 15}), finds_only({"compute-bound"}));
  EXPECT_THAT(judge(frames, {.silenced = {"latency-bound"}}), finds_only({}));
}

}  // namespace
}  // namespace gpusol::made_up
