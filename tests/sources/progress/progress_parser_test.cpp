#include "sources/progress/progress_parser.hpp"

#include <gtest/gtest.h>

#include "base/line_buffer.hpp"

namespace gpusol {
namespace {

/// All that the output says, as "0.5 s a step, 2000 tokens/s". Its lines arrive `line_gap` apart.
std::string pace_in(const std::string& output, const std::string& pattern = "", Seconds line_gap = {}) {
  auto parser = ProgressParser::open(pattern, TimeZone::named("UTC").value()).value();
  ProgressSum sum;
  const ProgressParser::Sink add = [&sum](const StepReport& report, std::optional<Time>) { sum.add(report); };
  Time arrival;
  const auto read_line = [&](std::string_view line) {
    parser.read(line, arrival += to_duration(line_gap), add);
  };
  LineBuffer lines;
  lines.add(output, read_line);
  lines.finish(read_line);
  parser.finish(add);

  const auto progress = sum.take();
  if (!progress) return "nothing";
  const ProgressReadings& r = progress->readings;
  std::string text = fmt::format("{:.5g} s a step", *r.step_time_s);
  if (r.tokens_per_s) text += fmt::format(", {:g} tokens/s", *r.tokens_per_s);
  if (r.samples_per_s) text += fmt::format(", {:g} samples/s", *r.samples_per_s);
  if (progress->scope == ProgressScope::Gpu) text += " a GPU";
  if (r.latency_s) text += fmt::format(", {:g} s of latency", *r.latency_s);
  if (*r.pause_s > 0) text += fmt::format(", {:g} s of pauses", *r.pause_s);
  return text;
}

/// `format` for each step from 1 to 8, which is its {0}.
std::string eight_steps(std::string_view format) {
  std::string text;
  for (int step = 1; step <= 8; ++step) text += fmt::format(fmt::runtime(format), step);
  return text;
}

std::string tqdm_bar(int step, int total, std::string_view rate, std::string_view title = "",
                     std::string_view clock = "01:00") {
  return fmt::format("\r{}50%|█████     | {}/{} [{}<01:00, {}, loss=2.1]", title, step, total, clock, rate);
}

std::string nanogpt_line(int step, int milliseconds) {
  return fmt::format("iter {}: loss 3.1, time {}ms, mfu 9%\n", step, milliseconds);
}

TEST(ProgressFormats, TqdmIsReadWithOrWithoutATotal) {
  std::string bars;
  for (int step = 0; step < 9; ++step) bars += tqdm_bar(step, 90, " 4.00it/s");
  EXPECT_EQ(pace_in(bars), "0.25 s a step");
  EXPECT_EQ(pace_in("\r0it [00:30,  2.50s/it]" + eight_steps("\r{}it [00:30,  2.50s/it]")), "2.5 s a step");
}

TEST(ProgressFormats, BarsOfLoadingPreparationAndEvaluationAreNotTheJobs) {
  std::string bars =
      tqdm_bar(4, 4, "9.00it/s", "Loading checkpoint shards: ") + tqdm_bar(7, 7, "99.0it/s", "", "00:01");
  for (int step = 0; step < 9; ++step)
    bars += tqdm_bar(step, 90, "2.00s/it") + tqdm_bar(step, 30, "50.0it/s");
  EXPECT_EQ(pace_in(bars), "2 s a step");
}

TEST(ProgressFormats, MegatronsRanksCountOnceAndItsFirstStepIsWarmUp) {
  std::string lines;
  for (int step = 1; step < 9; ++step) {
    for (int rank = 0; rank < 4; ++rank) {
      lines +=
          fmt::format(" iteration {}/ 50 | elapsed time per iteration (ms): {}.0 | global batch size: 64 |\n",
                      step, step == 1 ? 9000 : 500);
    }
  }
  EXPECT_EQ(pace_in(lines), "0.5 s a step, 128 samples/s");
}

TEST(ProgressFormats, TorchtitanIsTimedByTheDatesInItsColouredLines) {
  EXPECT_EQ(pace_in(eight_steps(
                "[rank0]:2026-01-05 10:00:0{0},000 - \x1b[31mstep: {0}0  \x1b[32mloss: 4.1  tps: 12,500\n")),
            "0.1 s a step, 12500 tokens/s a GPU");
}

TEST(ProgressFormats, ARareLongStepIsAPause) {
  std::string lines = "tokens per iteration will be: 1,000\n";
  for (int step = 0; step < 60; ++step) lines += nanogpt_line(step, step == 30 ? 9000 : 500);
  EXPECT_EQ(pace_in(lines), "0.5 s a step, 2000 tokens/s, 9 s of pauses");
}

TEST(ProgressFormats, FrequentLongStepsAreThePace) {
  std::string lines;
  for (int step = 0; step <= 4000; ++step) lines += nanogpt_line(step, step % 4 == 0 ? 4200 : 200);
  // The true mean is 1.2 s. One long step passes for a pause before the next shows them to be frequent.
  EXPECT_EQ(pace_in(lines), "1.1992 s a step, 4.2 s of pauses");
}

TEST(ProgressFormats, ACumulativeTimeGivesTheTimeOfAStep) {
  std::string lines;
  for (int step = 0; step < 9; ++step)
    lines += fmt::format("step:{}/99 train_time:{}ms step_avg:nanms\n", step, 80 * step);
  EXPECT_EQ(pace_in(lines), "0.08 s a step");
}

TEST(ProgressPattern, ReadsAnyOtherFormatAndGivesUpALineThatIsSlowToMatch) {
  const std::string lines =
      eight_steps("req {} took 40 ms, batch 0.5 s, 1_000 tok\n") + std::string(3000, 'a') + "!\n";
  EXPECT_EQ(pace_in(lines, R"(^(a+)+$|req (?P<step>\d+) took (?<latency_ms>\d+) ms,)"
                           R"( batch (?<step_time>[\d.]+) s, (?<tokens>\S+) tok)"),
            "0.5 s a step, 2000 tokens/s, 0.04 s of latency");
  EXPECT_EQ(pace_in(lines), "nothing");
}

TEST(ProgressPattern, LinesWithoutTimesAreTimedByTheirArrival) {
  EXPECT_EQ(pace_in(eight_steps("did {}0\n"), R"(did (\d+))", Seconds{0.2}), "0.02 s a step");
}

}  // namespace
}  // namespace gpusol
