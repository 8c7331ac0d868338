#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

Frames record_memory(int seconds, double (*used_gib)(double), int interval_s = 5) {
  return record(seconds, {[=](int second) { return Activity{.used_gib = used_gib(second)}; }}, interval_s);
}

double leaking_gib(double second) { return 40 + (second / 100); }

struct MemoryCurve {
  const char* shape;
  int seconds;
  double (*used_gib)(double);
};

TEST(MemoryLeak, HoldsForMemoryThatKeepsGrowing) {
  const std::vector<MemoryCurve> curves{
      {"a straight line", 700, leaking_gib},
      {"a line with a sawtooth", 1200, [](double s) { return leaking_gib(s) + (std::fmod(s, 20) / 4); }},
      {"a leak that starts late", 3000, [](double s) { return leaking_gib(std::max(0.0, s - 2000)); }},
      {"a job that is last seen while it frees its memory", 1200,
       [](double s) { return s < 1185 ? leaking_gib(s) : 25; }},
      {"a job that frees its memory slowly", 1200,
       [](double s) { return s < 900 ? leaking_gib(s) : std::max(0.0, 49 - (2 * (s - 900))); }},
      {"a job that leaks and then ends", 1200, [](double s) { return s < 900 ? leaking_gib(s) : 0; }}};
  for (const auto& [shape, seconds, used_gib] : curves)
    EXPECT_THAT(judge(record_memory(seconds, used_gib)), finds("memory-leak")) << shape;
}

// Times are rounded and clocks jitter, so a sample can begin a little before the one before it ends.
TEST(MemoryLeak, IsNotHiddenByASampleThatOverlapsTheEndOfTheJob) {
  const std::vector<MemoryCurve> curves{
      {"freed in the last sample", 905, [](double s) { return s < 900 ? leaking_gib(s) : 0; }},
      {"half freed in the last sample", 905, [](double s) { return s < 900 ? leaking_gib(s) : 25; }},
      {"freed long before the end", 1200, [](double s) { return s < 900 ? leaking_gib(s) : 0; }},
      {"freed after six hours", 22'000, [](double s) { return s < 21'600 ? leaking_gib(s) / 4 : 0; }}};
  for (const auto& [shape, seconds, used_gib] : curves) {
    for (const Seconds overlap : {Seconds{0.001}, Seconds{0.5}}) {
      Frames frames = record_memory(seconds, used_gib);
      for (Frame& frame : frames) frame.gpus.front().interval += overlap;
      EXPECT_THAT(judge(frames), finds("memory-leak")) << shape << ", by " << overlap;
    }
  }
}

TEST(MemoryLeak, DoesNotHoldForACacheOrForShortGrowth) {
  const std::vector<MemoryCurve> curves{
      {"under ten minutes of growth", 550, leaking_gib},
      {"a cache that fills", 1200, [](double s) { return 60 - (40 * std::exp(-s / 300)); }},
      {"ever slower growth", 3000, [](double s) { return 30 + (4 * std::log(1 + s)); }},
      {"growth up to a limit", 1500, [](double s) { return std::min(60.0, 10 + (s / 10)); }},
      {"a few large steps", 1500, [](double s) { return 20 + (std::floor(s / 400) * 10); }},
      {"a sawtooth", 2000, [](double s) { return 40 + (std::fmod(s, 200) / 10); }}};
  for (const auto& [shape, seconds, used_gib] : curves)
    EXPECT_THAT(judge(record_memory(seconds, used_gib)), does_not_find("memory-leak")) << shape;
}

TEST(MemoryLeak, GivesTheTimeThatIsLeft) {
  const Finding found = finding_of(judge(record_memory(1000, leaking_gib, 1)), "memory-leak");
  // It ends at 50 of 80 GiB, and takes another in each 100 s.
  EXPECT_NEAR(figure_of(found.evidence, "time_to_exhaustion_s"), 3000, 60);
  EXPECT_EQ(found.severity, Severity::Critical);
}

Frames with_tensors(double gib_per_s, Frames frames) {
  for (Frame& frame : frames) {
    frame.progress = {.readings = {.steps = 5,
                                   .step_time_s = 1,
                                   .allocated_bytes = (10 + (gib_per_s * second_of(frame))) * gibibyte,
                                   .reserved_bytes = 39 * gibibyte}};
  }
  return frames;
}

TEST(MemoryLeak, GoesByPytorchsOwnCountAndNotByItsCache) {
  EXPECT_THAT(judge(with_tensors(0.01, record(1000, {always()}, 5))), finds("memory-leak"));
  EXPECT_THAT(judge(with_tensors(0, record_memory(1000, leaking_gib))), does_not_find("memory-leak"));
}

TEST(MemoryNearFull, HoldsWhileNearlyFullMemoryMoves) {
  const Frames frames = record_memory(30, [](double s) { return 77 + (std::fmod(s, 5) / 2); }, 1);
  const Finding found = finding_of(judge(frames), "memory-near-full");
  EXPECT_NEAR(figure_of(found.evidence, "peak_bytes") / gibibyte, 79, 1e-3);
}

TEST(MemoryNearFull, DoesNotHoldForMemoryThatIsTakenOnceOrHasRoom) {
  const Frames taken_once = record_memory(30, [](double s) { return std::min(79.5, s * 20); }, 1);
  const Frames with_room = record_memory(30, [](double s) { return 70 + std::fmod(s, 5); }, 1);
  EXPECT_THAT(judge(taken_once), does_not_find("memory-near-full"));
  EXPECT_THAT(judge(with_room), does_not_find("memory-near-full"));
}

}  // namespace
}  // namespace gpusol::made_up
