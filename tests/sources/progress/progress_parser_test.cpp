#include <gtest/gtest.h>

#include "pace_in.hpp"

namespace gpusol {
namespace {

/// `format` for each step from 1 to 8, which is its {0}.
std::string eight_steps(std::string_view format) {
  std::string text;
  for (int step = 1; step <= 8; ++step) text += fmt::format(fmt::runtime(format), step);
  return text;
}

std::string tqdm_bar(int step, int total, std::string_view rate) {
  return fmt::format("\r50%|█████     | {}/{} [01:00<01:00, {}, loss=2.1]", step, total, rate);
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

/// A job prints a line for each step of 100 ms, into a buffer that holds so many lines. It exits 3 s after
/// its last.
std::string pace_of_buffered_job(int steps, int lines_in_buffer) {
  PaceReader reader{R"(did (?<step>\d+): (?<tokens>\d+))"};
  std::string buffer;
  for (int step = 1; step <= steps; ++step) {
    buffer += fmt::format("did {}: 50\n", step);
    if (step % lines_in_buffer == 0) reader.read(std::exchange(buffer, ""), Seconds{0.1 * step});
  }
  reader.read(buffer, Seconds{(0.1 * steps) + 3});
  return describe_paces(reader.finish());
}

TEST(ProgressPattern, LinesWithoutTimesAreTimedByTheirArrivalAlsoInHeaps) {
  EXPECT_EQ(pace_of_buffered_job(8, 1), "0.1 s a step, 500 tokens/s");
  EXPECT_EQ(pace_of_buffered_job(1000, 300), "0.1 s a step, 500 tokens/s");
}

TEST(ProgressPattern, LinesThatArriveAllAtOnceHaveNoStepTime) {
  EXPECT_EQ(pace_of_buffered_job(100, 300), "untimed");
  EXPECT_EQ(pace_of_buffered_job(500, 300), "untimed");
  PaceReader in_pieces{R"(did (\d+))"};
  for (int piece = 1; piece <= 5; ++piece)
    in_pieces.read(eight_steps(fmt::format("did {}{{}}\n", piece)), Seconds{0.05 * piece});
  EXPECT_EQ(describe_paces(in_pieces.finish()), "untimed");
}

TEST(ProgressPattern, DatesInWholeSecondsTimeQuickerSteps) {
  std::string lines;
  for (int step = 3; step < 95; ++step)
    lines += fmt::format("2026-01-05 10:00:{:02} did {}\n", step / 10, step);
  EXPECT_EQ(pace_in(lines, R"(did (\d+))"), "0.1 s a step");
}

TEST(ProgressFormats, TheNumberOfRanksIsTheMostThatAnyLineShows) {
  for (const auto& [text, ranks] : {std::pair{"using world size: 64, data-parallel size: 8\n", 64.0},
                                    std::pair{"  world_size ........ 16\nLOCAL_WORLD_SIZE=99\n", 16.0},
                                    std::pair{"[rank11]: hello\n[rank2]: hello\n", 12.0}}) {
    PaceReader reader;
    reader.read(text);
    EXPECT_EQ(reader.job_size().ranks, ranks) << text;
  }
}

}  // namespace
}  // namespace gpusol
