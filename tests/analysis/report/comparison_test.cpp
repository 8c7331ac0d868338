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

Comparison compare(const Report& a, const Report& b) { return gpusol::compare({{&a, 1}, {&b, 1}}); }

/// A job that ends well after `seconds`, and tells only its steps.
Report job_of_steps(double step_s, int seconds, const Activity& activity) {
  Frames frames = record(seconds, {[&](int) { return activity; }});
  double steps = 0;
  for (Frame& frame : frames) {
    steps += 1 / step_s;
    frame.job = {.workload = "process/7"};
    frame.progress = {.readings = {.step = std::round(steps), .steps = 1 / step_s, .step_time_s = step_s}};
  }
  frames.back().job->exit_code = 0;
  return report_on(frames);
}

/// Runs whose throughput differs from run to run by 5%, and hardly within a run.
std::vector<Report> repeated_training(unsigned seed, double tokens_per_s, int count) {
  std::mt19937 random{seed};
  std::vector<Report> runs;
  for (int run = 0; run < count; ++run) {
    const double rate = std::normal_distribution{tokens_per_s, 0.05 * tokens_per_s}(random);
    Frames frames = record(6, {[](int) { return Activity{}; }});
    for (Frame& frame : frames)
      frame.progress = {.readings = {.steps = 1.0, .step_time_s = 1.0, .tokens_per_s = rate}};
    runs.push_back(report_on(frames));
  }
  return runs;
}

bool has_note(const Comparison& comparison, std::string_view id) {
  return std::ranges::contains(comparison.notes, id, &Note::id);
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
  EXPECT_EQ(result.winner, "b");
  EXPECT_EQ(result.basis, "tokens");
  Names significant;
  for (const Change& change : result.changes) {
    if (change.is_significant().value_or(false)) significant.emplace_back(change.key);
  }
  EXPECT_EQ(significant, (Names{"throughput", "steps_per_s", "step_time_s", "sol.compute_pct",
                                "memory.peak_bytes", "joules_per_token"}));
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

TEST(Compare, NamesNoWinnerByPaceAndSaysThatSolDisagrees) {
  const Report small_batch = job_of_steps(0.1, 40, {.tensor = 20, .dram = 10});
  const Report large_batch = job_of_steps(0.2, 20, {.tensor = 40, .dram = 20});
  const Comparison result = compare(small_batch, large_batch);
  EXPECT_EQ(result.winner, "") << result.verdict;
  EXPECT_NEAR(*change_of(result, "steps_per_s").change_pct(), -50, 0.1);
  EXPECT_TRUE(has_note(result, "pace-against-sol"));
  EXPECT_EQ(gpusol::compare({{&small_batch, 1}, {&large_batch, 1}, true}).winner, "b");
}

TEST(Compare, GoesByTimeOnlyWhereTheGpusDidTheSameWork) {
  const Report fed = job_of_steps(0.06, 30, {.tensor = 60});
  const Comparison starved = compare(job_of_steps(0.1, 50, {.busy = 60, .sm = 54, .tensor = 36}), fed);
  EXPECT_EQ(starved.winner, "b") << starved.verdict;
  EXPECT_EQ(starved.basis, "time");
  // As many steps of a larger batch take longer, and are more work.
  EXPECT_EQ(compare(job_of_steps(0.1, 50, {.tensor = 60}), fed).winner, "");
}

TEST(Compare, WithRepeatsJudgesByTheNoiseBetweenRuns) {
  int false_winners = 0;
  int found_gains = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const auto before = repeated_training(seed, 1000, seed % 2 == 0 ? 4 : 1);
    false_winners += gpusol::compare({before, repeated_training(seed + 100, 1000, 4)}).winner.empty() ? 0 : 1;
    found_gains += gpusol::compare({before, repeated_training(seed + 200, 1600, 4)}).winner == "b" ? 1 : 0;
  }
  EXPECT_LE(false_winners, 4);
  EXPECT_GE(found_gains, 36);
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
