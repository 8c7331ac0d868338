#include "analysis/report/comparison.hpp"

#include <random>

#include "support/findings.hpp"

namespace gpusol::made_up {
namespace {

/// Training whose tensor pipe, power and pace all vary from second to second.
Report noisy_training(unsigned seed, double tokens_per_s, const Activity& mean = {}, int seconds = 120) {
  std::mt19937 random{seed};
  std::normal_distribution<> noise;
  Frames frames = record(seconds, {[&](int) {
                           Activity activity = mean;
                           activity.tensor = mean.tensor + Reading{5 * noise(random)};
                           activity.power_w = mean.power_w + Reading{20 * noise(random)};
                           return activity;
                         }});
  for (Frame& frame : frames) {
    const double tokens = tokens_per_s * (1 + (0.1 * noise(random)));
    frame.progress = {
        .readings = {.steps = tokens / 500, .step_time_s = 500 / tokens, .tokens_per_s = tokens}};
  }
  return report_on(frames);
}

Change change_of(const Comparison& comparison, std::string_view key) {
  for (const Change& change : comparison.changes) {
    if (change.key == key) return change;
  }
  ADD_FAILURE() << "the comparison has no " << key;
  return {};
}

TEST(Compare, TellsARealGainFromNoiseAndSaysWhichFindingWent) {
  const Comparison result =
      compare(noisy_training(1, 500, {.tensor = 20, .used_gib = 30}), noisy_training(2, 1000));
  EXPECT_NEAR(*change_of(result, "throughput").change_pct(), 100, 6);
  EXPECT_NEAR(*change_of(result, "joules_per_token").change_pct(), -50, 3);
  Names significant;
  for (const Change& change : result.changes) {
    if (change.is_significant().value_or(false)) significant.emplace_back(change.key);
  }
  EXPECT_EQ(significant,
            (Names{"throughput", "step_time_s", "sol.compute_pct", "memory.peak_bytes", "joules_per_token"}));
  EXPECT_EQ(ids_of(result.came), Names{"compute-bound"});
  EXPECT_EQ(ids_of(result.went), Names{"latency-bound"});
  EXPECT_EQ(ids_of(result.stayed), Names{});
  EXPECT_EQ(Names(result.undecided.begin(), result.undecided.end()), Names{});
}

TEST(Compare, SeldomCallsRunsDifferentThatDifferOnlyByChance) {
  int called_alike = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Comparison result = compare(noisy_training(seed, 1000), noisy_training(seed + 100, 1000));
    if (!change_of(result, "throughput").is_significant().value_or(true)) ++called_alike;
  }
  EXPECT_GE(called_alike, 18);
}

TEST(Compare, DecidesNothingFromTooShortARun) {
  const Change change =
      change_of(compare(noisy_training(1, 1000, {}, 3), noisy_training(2, 2000)), "throughput");
  EXPECT_EQ(change.noise, unread);
  EXPECT_EQ(change.is_significant(), std::nullopt);
}

TEST(Compare, DoesNotLetAFindingGoForLackOfCounters) {
  const Comparison result =
      compare(noisy_training(3, 1000, {.tensor = 20}), noisy_training(4, 1000, without_counters()));
  EXPECT_EQ(ids_of(result.went), Names{});
  EXPECT_EQ(Names(result.undecided.begin(), result.undecided.end()), Names{"latency-bound"});
}

}  // namespace
}  // namespace gpusol::made_up
