#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

Diagnosis judge_400_s(const Script& gpu) { return judge(record(400, {gpu})); }

TEST(InputBound, HoldsForShortGapsThatTakeMuchOfTheTime) {
  EXPECT_THAT(judge_400_s(cycle(3, 2)), finds_only({"input-bound"}));
  EXPECT_THAT(judge_400_s(cycle(2, 12)), finds_only({"input-bound"}));
  EXPECT_THAT(judge_400_s(cycle(9, 2)), finds_only({"input-bound", "compute-bound"}));
  EXPECT_THAT(judge_400_s(cycle(19, 1)), finds_only({"compute-bound"}));
}

TEST(InputBound, DoesNotTakeASlowStartForAGap) {
  EXPECT_THAT(judge_400_s(switches_at(200, idle(), {})), finds_only({"compute-bound"}));
}

TEST(InputBound, TakesItsCauseFromTheHost) {
  struct Case {
    const char* host;
    Holder holder;
    std::string_view cause;
  };
  const std::vector<Case> cases{
      {"the quota throttles the job",
       {.readings = {.cpu_used_cores = 4, .cpu_allocated_cores = 4, .cpu_throttled_pct = 60}},
       "cpu-quota"},
      {"the job's cores are full", {.readings = {.cpu_used_cores = 3.9, .cpu_allocated_cores = 4}}, "cpu"},
      {"each loader fills a core", {.readings = {.cpu_used_cores = 4.2, .cpu_saturated_helpers = 4}}, "cpu"},
      {"the main process fills a core", {.main_cores = 1}, "cpu"},
      {"tasks wait for reads",
       {.readings = {.cpu_used_cores = 1, .read_bytes_per_s = 2e8, .storage_pressure_pct = 70}},
       "storage"},
      {"data comes over the network", {.readings = {.cpu_used_cores = 1, .rx_bytes_per_s = 1e9}}, "network"},
      {"the job sleeps",
       {.main_cores = 0.05, .readings = {.cpu_used_cores = 0.05, .storage_pressure_pct = 0}},
       "sync"},
      {"nothing stands out", {}, "unknown"}};
  for (const auto& [host, holder, cause] : cases) {
    SCOPED_TRACE(host);
    const Finding found = finding_of(judge(held_by(holder, record(30, {cycle(3, 2)}))), "input-bound");
    EXPECT_EQ(found.cause, cause);
    EXPECT_TRUE(found.sure) << found;
    // Five gaps of 2 s lie between six steps of 3 s.
    EXPECT_NEAR(figure_of(found.evidence, "gap_pct"), 100.0 * 10 / 28, 0.1);
  }
}

TEST(InputBound, HoldsWithoutACauseWhenTheHostWasNotRead) {
  const Finding found = finding_of(judge(record(30, {cycle(3, 2)})), "input-bound");
  EXPECT_EQ(found.cause, "unknown");
  EXPECT_TRUE(found.sure) << found;
  EXPECT_NEAR(figure_of(found.evidence, "gap_pct"), 100.0 * 10 / 28, 0.1);
}

TEST(InputBound, HoldsWhenBusyTimeIsLowWithoutGaps) {
  const Frames light = record(30, {always({.busy = 30, .sm = 20, .tensor = 5, .dram = 5})});
  const Finding found = finding_of(judge(held_by({.main_cores = 1}, light)), "input-bound");
  EXPECT_EQ(found.cause, "launch");
  EXPECT_FALSE(found.sure) << found;
  const Finding unexplained = finding_of(judge(light), "input-bound");
  EXPECT_EQ(unexplained.cause, "unknown");
  EXPECT_NEAR(*unexplained.lost_s, 0.7 * 30, 1e-6);
}

TEST(InputBound, HoldsForAJobThatHardlyEverWorks) {
  const Diagnosis result =
      judge_steady({.busy = 2, .sm = 2, .tensor = 1, .fp32 = 0, .integer = 0, .dram = 1});
  EXPECT_NEAR(figure_of(finding_of(result, "input-bound").evidence, "waited_pct"), 98, 1e-6);
  EXPECT_THAT(judge_steady(idle()), finds_only({}));
}

TEST(InputBound, DoesNotBlameTheHostsLoadForAJobThatSleeps) {
  const auto on_full_host = [](double cores) {
    Frames frames =
        held_by({.main_cores = cores, .readings = {.cpu_used_cores = cores}}, record(30, {cycle(3, 2)}));
    for (Frame& frame : frames) frame.host = {.cpu_used_cores = 16, .cpu_total_cores = 16};
    return finding_of(judge(frames), "input-bound");
  };
  EXPECT_EQ(on_full_host(0.01).cause, "sync");
  EXPECT_THAT(on_full_host(0.3).summary, testing::HasSubstr("other programs kept the host's CPUs full"));
}

TEST(InputBound, DoesNotTakeTheTimeBetweenJobsForGaps) {
  const Script job_after_job = [](int second) {
    return second % 40 < 20 ? idle(second % 40 < 4 ? 0 : 40) : Activity{};
  };
  EXPECT_THAT(judge_400_s(job_after_job), finds_only({"compute-bound"}));
}

TEST(InputBound, DoesNotHoldForAServerThatWaitsForRequests) {
  EXPECT_THAT(judge(held_by({.command = "/env/bin/vllm serve model"}, record(30, {cycle(3, 2)}))),
              does_not_find("input-bound"));
}

TEST(RecurringPauses, HoldsForLongPausesThatTakeMuchOfTheTime) {
  EXPECT_THAT(judge_400_s(cycle(60, 15)), finds_only({"recurring-pauses", "compute-bound"}));
  EXPECT_THAT(judge_400_s(cycle(60, 5)), finds_only({"compute-bound"}));
}

TEST(RecurringPauses, DoesNotHoldForOnePause) {
  EXPECT_THAT(judge_400_s([](int second) { return second > 100 && second < 250 ? idle() : Activity{}; }),
              finds_only({"compute-bound"}));
}

TEST(RecurringPauses, CountsEveryPauseHoweverLongTheRun) {
  const Diagnosis result = judge(record(400 * 75, {cycle(60, 15)}, 3));
  EXPECT_THAT(result, finds_only({"recurring-pauses", "compute-bound"}));
  // No work follows the last rest, so it is no pause.
  EXPECT_EQ(figure_of(finding_of(result, "recurring-pauses").evidence, "pauses"), 399);
}

// A kernel runs, and neither computes nor moves data.
constexpr Activity spinning{.sm = 20, .tensor = 0, .fp32 = 0, .integer = 0, .dram = 0};

TEST(Hung, HoldsAfterAMinuteOfSpinningAndSaysSinceWhen) {
  const Diagnosis result = judge(record(170, {switches_at(100, {}, spinning)}));
  EXPECT_THAT(result, finds_only({"hung"}));
  const Finding found = finding_of(result, "hung");
  EXPECT_EQ(found.severity, Severity::Critical);
  EXPECT_TRUE(found.sure) << found;
  EXPECT_EQ(second_at(found.span.from), 100);
  EXPECT_THAT(judge(record(155, {switches_at(100, {}, spinning)})), does_not_find("hung"));
}

TEST(Hung, DoesNotHoldWhileDataMovesOrTheJobMakesSteps) {
  Activity copying = spinning;
  copying.dram = 2;
  EXPECT_THAT(judge(record(100, {always(copying)})), does_not_find("hung"));
  EXPECT_THAT(judge(with_progress({.steps = 1, .step_time_s = 1}, record(100, {always(spinning)}))),
              does_not_find("hung"));
}

TEST(Hung, CannotBeToldWithoutCounters) {
  EXPECT_THAT(judge(record(100, {always(without_counters())})), cannot_check("hung"));
}

TEST(IdleAllocated, HoldsForAGpuWhoseMemoryIsHeldIdleForHalfAnHour) {
  const Finding found = finding_of(judge(record(1800, {always(idle())}, 20)), "idle-allocated");
  EXPECT_NEAR(*found.lost_s, 1800, 1e-6);
  EXPECT_NEAR(figure_of(found.evidence, "memory_used_bytes") / gibibyte, 40, 1e-3);
  EXPECT_THAT(judge(record(1700, {always(idle())}, 20)), does_not_find("idle-allocated"));
}

TEST(IdleAllocated, HoldsForAnEmptyGpuOnlyIfASchedulerHasGivenItOut) {
  EXPECT_THAT(judge(record(4000, {always(idle(0.9))}, 20)), does_not_find("idle-allocated"));
  EXPECT_THAT(judge(held_by({.id = "slurm/4", .scheduler = "slurm"}, record(4000, {always(idle(0))}, 20))),
              finds("idle-allocated"));
}

TEST(IdleAllocated, DoesNotHoldForAGpuThatWorksNowAndThen) {
  EXPECT_THAT(judge(record(4000, {cycle(20, 1500)}, 20)), does_not_find("idle-allocated"));
}

}  // namespace
}  // namespace gpusol::made_up
