#include "analysis/live/live_analyzer.hpp"

#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

TEST(LiveAnalyzer, GivesTheFindingsOfTheMoment) {
  LiveAnalyzer analyzer{{}};
  std::vector<Names> by_second;
  for (const Frame& frame : record(200, {switches_at(100, stalling, {})})) {
    analyzer.add(frame);
    by_second.push_back(ids_of(analyzer.assess(frame).findings));
  }
  EXPECT_EQ(by_second[2], Names{});
  EXPECT_EQ(by_second[6], Names{"latency-bound"});
  EXPECT_EQ(by_second[99], Names{"latency-bound"});
  EXPECT_EQ(by_second[199], Names{"compute-bound"});
}

TEST(LiveAnalyzer, SaysNothingOfAModelThatLoadsAfterOtherJobsHaveEnded) {
  const Script gpu = [](int second) -> Activity {
    if (second < 40) return second % 20 < 15 ? Activity{} : idle(0);
    if (second < 50) return idle(0);
    const double loaded_gib = std::min(second - 49, 20);
    return second % 3 == 0
               ? Activity{.busy = 30, .sm = 5, .tensor = 0, .fp32 = 0, .dram = 3, .used_gib = loaded_gib}
               : idle(loaded_gib);
  };
  LiveAnalyzer analyzer{{}};
  for (const Frame& frame : record(85, {gpu})) {
    analyzer.add(frame);
    const Names found = ids_of(analyzer.assess(frame).findings);
    EXPECT_THAT(found, testing::Each("compute-bound")) << second_of(frame);
    if (second_of(frame) > 45) {
      EXPECT_EQ(found, Names{}) << second_of(frame);
    }
  }
}

TEST(LiveAnalyzer, FindsAStarvedJobSoonAfterItsStart) {
  LiveAnalyzer analyzer{{}};
  const Frames frames =
      record(50, {switches_at(10, idle(0), {.busy = 24, .sm = 22, .tensor = 14, .dram = 8})});
  for (const Frame& frame : frames) analyzer.add(frame);
  EXPECT_EQ(ids_of(analyzer.assess(frames.back()).findings), Names{"input-bound"});
}

}  // namespace
}  // namespace gpusol::made_up
