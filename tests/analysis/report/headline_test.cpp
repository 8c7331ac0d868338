#include "analysis/report/headline.hpp"

#include <gtest/gtest.h>

#include "analysis/live/live_analyzer.hpp"
#include "analysis/report/report.hpp"
#include "support/frames.hpp"

namespace gpusol {
namespace {

using ReadingsAt = std::function<GpuReadings(int second, int gpu)>;

const GpuReadings headline_work{.busy_pct = 98.0, .tensor_pct = 14.0, .fp32_pct = 3.0, .dram_pct = 78.0};
const GpuReadings headline_rest{.busy_pct = 0.0, .tensor_pct = 0.0, .fp32_pct = 0.0, .dram_pct = 0.0};

Frame frame_with(int second, int gpus, const ReadingsAt& readings) {
  Frame frame = busy_frame(second, gpus, 0);
  for (int index = 0; index < gpus; ++index) frame.gpus[index].readings = readings(second, index);
  derive(frame);
  return frame;
}

std::string headline_of_run(int seconds, const std::function<Frame(int)>& frame_at) {
  RunSummary summary;
  for (int second = 0; second < seconds; ++second) summary.add(frame_at(second));
  return make_report(std::move(summary), {}, {}).headline.text();
}

std::string headline_of_run(int seconds, int gpus, const ReadingsAt& readings) {
  return headline_of_run(seconds, [&](int second) { return frame_with(second, gpus, readings); });
}

TEST(Headline, IsTheSameForAMomentAndForARunOfSuchMoments) {
  const GpuReadings only_busy{.busy_pct = 98.0};
  const std::vector<std::pair<std::vector<GpuReadings>, std::string>> cases{
      {{headline_work, headline_rest, headline_work, headline_rest},
       "2 of 4 GPUs at work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth."},
      {{headline_work}, "At work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth."},
      {{{.busy_pct = 90.0, .tensor_pct = 40.0}}, "At work: 90% busy, ≥40% of peak arithmetic."},
      {{only_busy, {.busy_pct = 2.0}, {.busy_pct = 0.0}},
       "2 of 3 GPUs at work: 50% busy. Without counters, throughput cannot be judged."},
      {{only_busy, headline_work}, "2 of 2 GPUs at work: 98% busy. Not all of them have counters."},
      {{headline_work, {.power_w = 300.0}},
       "At least 1 of 2 GPUs at work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth."},
      {{{.dram_pct = 30.0}}, "At work: 30% of peak bandwidth."},
      {{headline_rest, headline_rest}, "All 2 GPUs are idle."},
      {{headline_rest}, "The GPU is idle."},
      {{headline_rest, {.power_w = 300.0}}, "No GPU is known to be at work."},

  };
  for (const auto& [gpus, expected] : cases) {
    const auto count = static_cast<int>(gpus.size());
    const ReadingsAt readings = [&](int, int gpu) { return gpus[gpu]; };
    const Frame frame = frame_with(0, count, readings);
    LiveAnalyzer analyzer{{}};
    analyzer.add(frame);
    EXPECT_EQ(analyzer.assess(frame).headline.text(), expected);
    EXPECT_EQ(headline_of_run(1, count, readings), expected);
    EXPECT_EQ(headline_of_run(20, count, readings), expected);
  }
}

TEST(Headline, OfARunWithoutGpusIsEmpty) {
  EXPECT_EQ(headline_of(busy_frame(0, 0)).text(), "No GPU was found.");
  EXPECT_EQ(headline_of_run(5, [](int second) { return busy_frame(second, 0); }), "");
}

TEST(Headline, DoesNotCountAGpuThatWorkedForASliverOfTheOthersTime) {
  const auto readings = [](int second, int gpu) {
    return gpu == 0 || second == 300 ? headline_work : headline_rest;
  };
  EXPECT_EQ(headline_of_run(600, 2, readings).substr(0, 29), "1 of 2 GPUs at work: 98% busy");
}

TEST(Headline, CountsShortWorkAfterALongStart) {
  const auto readings = [](int second, int) { return second >= 1490 ? headline_work : headline_rest; };
  EXPECT_EQ(headline_of_run(1500, 1, readings),
            "At work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth in the steady state.");
}

TEST(Headline, GoesByTheSlicesOfACardWithoutATotal) {
  const auto frame_at = [](int second) {
    Frame frame = frame_with(second, 1, [](int, int) { return missing_gpu_readings(Missing::NotVisible); });
    for (const auto& [instance, readings] : {std::pair{1, headline_work}, {2, headline_rest}})
      frame.gpus[0].slices.push_back({{.id = slice_id("GPU-0", instance), .readings = readings}, instance});
    derive(frame);
    return frame;
  };
  const std::string expected =
      "At work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth on the slices in use.";
  EXPECT_EQ(headline_of(frame_at(0)).text(), expected);
  EXPECT_EQ(headline_of_run(10, frame_at), expected);
}

}  // namespace
}  // namespace gpusol
