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

}  // namespace
}  // namespace gpusol::made_up
