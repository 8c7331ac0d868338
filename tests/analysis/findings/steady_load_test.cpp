#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

TEST(ComputeBound, HoldsWhenAnArithmeticPipeIsNearWhatCanBeAttained) {
  EXPECT_THAT(judge_steady({}), finds_only({"compute-bound"}));
  EXPECT_THAT(judge_steady({.tensor = 45}), finds_only({"compute-bound"}));
  EXPECT_THAT(judge_steady({.tensor = 44}), finds_only({"latency-bound"}));
}

TEST(ComputeBound, GoesByTheTimeInWhichKernelsRan) {
  EXPECT_THAT(judge_steady({.busy = 60, .sm = 55, .tensor = 30, .dram = 10}),
              finds_only({"input-bound", "compute-bound"}));
}

TEST(ComputeBound, NeedsOnlyTheCounterOfTheBusyPipe) {
  EXPECT_THAT(judge_steady({.sm = unread}), finds_only({"compute-bound"}));
  EXPECT_THAT(judge_steady({.tensor = unread, .fp32 = 60}), finds_only({"compute-bound"}));
}

TEST(MemoryBound, HoldsWhenAnyLevelOfMemoryIsNearWhatCanBeAttained) {
  EXPECT_THAT(judge_steady({.tensor = 14, .dram = 60}), finds_only({"memory-bound"}));
  EXPECT_THAT(judge_steady({.tensor = 14, .dram = 20, .l2 = 70}), finds_only({"memory-bound"}));
  EXPECT_THAT(judge_steady({.tensor = 14, .dram = 59}), finds_only({"latency-bound"}));
}

TEST(MemoryBound, YieldsToArithmeticThatIsNearlyAsBusy) {
  EXPECT_THAT(judge_steady({.tensor = 50, .dram = 70}), finds_only({"compute-bound"}));
}

TEST(MemoryBound, GoesByTheMemorysBusyTimeWithoutCounters) {
  EXPECT_THAT(judge_steady(without_counters({.memory_busy = 90})), finds_only({"memory-bound"}));
  EXPECT_THAT(judge_steady(without_counters({.memory_busy = 89})), finds_only({}));
}

TEST(Underfilled, HoldsWhenMostMultiprocessorsHaveNoWork) {
  EXPECT_THAT(judge_steady({.sm = 49, .tensor = 15, .dram = 30}), finds_only({"underfilled"}));
  EXPECT_THAT(judge_steady({.sm = 50, .tensor = 15, .dram = 30}), finds_only({"latency-bound"}));
}

TEST(Underfilled, DoesNotHoldForAGpuThatIsMostlyIdle) {
  EXPECT_THAT(judge_steady({.busy = 49, .sm = 10, .tensor = 2, .fp32 = 1, .integer = 1, .dram = 2}),
              finds_only({"input-bound"}));
}

TEST(CommunicationBound, HoldsWhenTheLinksWorkWhileTheMultiprocessorsAreEmpty) {
  EXPECT_THAT(judge_steady({.sm = 40, .tensor = 15, .dram = 30, .nvlink_gb_per_s = 23}),
              finds_only({"communication-bound"}));
  EXPECT_THAT(judge_steady({.sm = 40, .tensor = 15, .dram = 30, .nvlink_gb_per_s = 22}),
              finds_only({"underfilled"}));
}

TEST(CommunicationBound, DoesNotHoldWhenTheTrafficOverlapsWithKernels) {
  EXPECT_THAT(judge_steady({.sm = 80, .tensor = 15, .dram = 30, .nvlink_gb_per_s = 200}),
              finds_only({"latency-bound"}));
}

TEST(BusyButUnderused, HoldsOnlyWhenTheCounterThatTellsWhyIsMissing) {
  EXPECT_THAT(judge_steady({.sm = unread, .tensor = 15, .dram = 30}), finds_only({"busy-but-underused"}));
  EXPECT_THAT(judge_steady({.sm = 80, .tensor = 15, .dram = 30}), finds_only({"latency-bound"}));
}

TEST(WithoutBusyTime, TheCountersGiveTheDiagnosis) {
  EXPECT_THAT(judge_steady({.busy = unread}), finds_only({"compute-bound"}));
  EXPECT_THAT(judge_steady({.busy = unread, .tensor = 10, .dram = 75}), finds_only({"memory-bound"}));
  EXPECT_THAT(judge_steady({.busy = unread, .tensor = 15, .dram = 30}), finds_only({"latency-bound"}));
  Activity rest = idle();
  rest.busy = unread;
  const Script starved = [=](int second) { return second % 5 < 3 ? Activity{.busy = unread} : rest; };
  EXPECT_THAT(judge(record(30, {starved})), finds_only({"input-bound"}));
}

TEST(WithoutBusyTime, IdleTimeCannotBeToldFromSmallKernels) {
  const Finding found = finding_of(judge_steady({.busy = unread, .sm = 52, .tensor = 32}), "underfilled");
  EXPECT_FALSE(found.sure);
  EXPECT_THAT(found.summary, testing::HasSubstr("or it waits between them"));
}

TEST(NoTensorCores, HoldsWhenOnlyThePlainPipesDoArithmetic) {
  EXPECT_THAT(judge_steady({.tensor = 0.9, .fp32 = 20}), finds_only({"latency-bound", "no-tensor-cores"}));
  EXPECT_THAT(judge_steady({.tensor = 1, .fp32 = 20}), finds_only({"latency-bound"}));
  EXPECT_THAT(judge_steady({.tensor = 0, .fp32 = 19}), finds_only({"latency-bound"}));
}

TEST(LatencyBound, IsJudgedFromFiveSecondsAndFromMoreWhenSamplesAreSlow) {
  EXPECT_THAT(judge(record(5, {always(stalling)})), finds_only({"latency-bound"}));
  EXPECT_THAT(judge(record(180, {always(stalling)}, 15)), finds_only({"latency-bound"}));
  for (const Frames& too_few : {record(4, {always(stalling)}), record(150, {always(stalling)}, 15)}) {
    EXPECT_THAT(judge(too_few), finds_only({}));
    EXPECT_THAT(judge(too_few), cannot_check("latency-bound"));
  }
}

}  // namespace
}  // namespace gpusol::made_up
