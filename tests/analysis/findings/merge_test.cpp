#include <gmock/gmock.h>

#include "analysis/findings/finding_kinds.hpp"
#include "analysis/report/report.hpp"
#include "model/throttle.hpp"
#include "support/frames.hpp"

// What a finding says about several GPUs must be true of each of them.
namespace gpusol {
namespace {

using testing::HasSubstr;
using testing::Not;
using GpuIds = std::vector<std::string>;

std::vector<Finding> findings_named(std::string_view id, int frames, int step_s, int gpus,
                                    const std::function<void(int frame, int gpu, GpuReadings&)>& change) {
  RunSummary summary;
  for (int number = 0; number < frames; ++number) {
    Frame frame = busy_frame(number * step_s, gpus, 0);
    frame.interval = Seconds{step_s};
    for (int index = 0; index < gpus; ++index) {
      frame.gpus[index].interval = frame.interval;
      change(number, index, frame.gpus[index].readings);
    }
    derive(frame);
    summary.add(frame);
  }
  auto findings = make_report(std::move(summary), {}, {}).diagnosis.findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.id != id; });
  return findings;
}

TEST(SeveralGpus, ANotebookThatWorksEachMorningIsNotIdleForTenDays) {
  const auto findings = findings_named("idle-allocated", 240, 3600, 3, [](int hour, int gpu, GpuReadings& r) {
    const bool works = gpu == 1 && hour % 24 < 4;
    r = {.busy_pct = works ? 90.0 : 0.0, .memory_used_bytes = 10 * gibibyte};
  });
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].gpus, (GpuIds{"GPU-0", "GPU-2"}));
  EXPECT_THAT(findings[0].summary, HasSubstr("for 10 d 0 h, with"));
  EXPECT_EQ(*findings[0].lost_s, 2 * 240 * 3600);
  EXPECT_EQ(findings[1].gpus, GpuIds{"GPU-1"});
  EXPECT_THAT(findings[1].summary, HasSubstr("for 8 d 8 h, up to 20 h 0 min on end"));
  EXPECT_EQ(*findings[1].lost_s, 200 * 3600);
}

TEST(SeveralGpus, ShareAnEntryOnlyWhereTheirFiguresAreClose) {
  const auto findings = findings_named("underfilled", 20, 1, 4, [](int, int gpu, GpuReadings& r) {
    const double active_pct = std::array{11.0, 40.0, 10.0, 40.0}.at(gpu);
    r = {.busy_pct = 100.0, .sm_active_pct = active_pct, .tensor_pct = active_pct / 5, .dram_pct = 1.0};
  });
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].gpus, (GpuIds{"GPU-0", "GPU-2"}));
  EXPECT_THAT(findings[0].summary, HasSubstr("only 10% of the GPU's multiprocessors"));
  EXPECT_THAT(findings[0].summary, HasSubstr("Each of these GPUs has about the same figures."));
  EXPECT_EQ(findings[1].gpus, (GpuIds{"GPU-1", "GPU-3"}));
  EXPECT_THAT(findings[1].summary, HasSubstr("only 40% of the GPU's multiprocessors"));
  EXPECT_THAT(findings[1].summary, Not(HasSubstr("about the same")));
}

TEST(SeveralGpus, AnOverheatingGpuIsNeverToldThatThereIsNothingToFix) {
  // All are at their power limit. GPU 1 is hot too, which costs it 5% of its clock.
  const auto change = [](int, int gpu, GpuReadings& r) {
    r = {.busy_pct = 100.0,
         .sm_active_pct = 95.0,
         .tensor_pct = 70.0,
         .dram_pct = 20.0,
         .power_w = 700.0,
         .power_limit_w = 700.0,
         .sm_clock_mhz = 1900.0,
         .sm_clock_max_mhz = 2000.0,
         .throttle = throttle_from_mask(throttle_bit("power-cap") |
                                        (gpu == 1 ? throttle_bit("software-thermal") : 0))};
  };
  for (const auto* id : {"throttled", "compute-bound"}) {
    SCOPED_TRACE(id);
    const auto findings = findings_named(id, 20, 1, 3, change);
    ASSERT_EQ(findings.size(), 2);
    const bool hot_is_first = findings[0].gpus.size() == 1;
    const Finding& hot = findings[hot_is_first ? 0 : 1];
    const Finding& cool = findings[hot_is_first ? 1 : 0];
    EXPECT_EQ(hot.gpus, GpuIds{"GPU-1"});
    EXPECT_THAT(hot.summary + hot.advice, HasSubstr("Heat"));
    EXPECT_THAT(hot.advice, Not(HasSubstr("Nothing to fix")));
    EXPECT_EQ(cool.gpus, (GpuIds{"GPU-0", "GPU-2"}));
    EXPECT_THAT(cool.advice, testing::AnyOf(HasSubstr("Nothing to fix"), HasSubstr("normal at full load")));
  }
  EXPECT_EQ(findings_named("throttled", 20, 1, 3, change)[0].title, "slowed by heat");
}

TEST(FindingKinds, HaveTitlesThatFitTheScreen) {
  for (const FindingKind& kind : finding_kinds()) {
    SCOPED_TRACE(kind.id);
    EXPECT_GT(kind.title.size(), 0);
    EXPECT_LE(kind.title.size(), 19);
    for (const CauseTitle& entry : kind.cause_titles) EXPECT_LE(entry.title.size(), 19);
  }
}

}  // namespace
}  // namespace gpusol
