// Which time and which GPU a row stands for.

#include <random>

#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

TEST(LogTimes, ASampleStandsForTheTimeSinceTheLast) {
  const ReadLog log = read_log(smi_header + smi_rows(0, 3, 0) + smi_row(5, 100) + smi_rows(6, 8, 0));
  EXPECT_EQ(log.gpus.at(0).intervals(), "1 1 1 3 1 1");
  EXPECT_EQ(log.busy(), "6 at 37.5%");
}

TEST(LogTimes, AGapCountsAsNoData) {
  const ReadLog log = read_log(smi_header + smi_rows(0, 10, 0) + smi_rows(86'400, 86'410, 100));
  EXPECT_EQ(log.busy(), "20 at 50%");
  EXPECT_EQ(log.gpus.at(0).rollup(&R::busy_pct).covered().count(), 20);
  EXPECT_EQ(log.duration_s(), 86'409);
  EXPECT_EQ(log.left_out(), "1 gap from line 12");
}

TEST(LogTimes, AreReadWithoutSeparatorsOrInMinutes) {
  std::string packed = "time, index, utilization.gpu\n";
  std::string minutes = "time (minutes), index, utilization.gpu\n";
  for (int minute = 0; minute < 4; ++minute) {
    packed += fmt::format("20260125100{}00, 0, 50\n", minute);
    minutes += fmt::format("{}, 0, 50\n", minute);
  }
  EXPECT_EQ(read_log(packed).duration_s(), 180);
  EXPECT_EQ(read_log(minutes).duration_s(), 180);
}

TEST(LogTimes, RoundsThatLackAGpuDoNotWeighOnItsNextSample) {
  const ReadLog log = read_log(smi_header + smi_row(0, 1) + smi_row(0, 0, 1) + smi_row(1, 1) +
                               smi_row(1, 0, 1) + smi_rows(2, 5, 1) + smi_row(4, 90, 1));
  EXPECT_EQ(log.busy(), "5 at 1%, 3 at 30%");
}

TEST(LogTimes, AClockThatJumpsBackLosesNoSample) {
  const ReadLog log = read_log(smi_header + smi_rows(0, 10, 50) + smi_rows(-3600, -3590, 50));
  EXPECT_EQ(log.busy(), "20 at 50%");
  EXPECT_EQ(log.duration_s(), 19);
  EXPECT_EQ(log.left_out(), "1 clock-jump from line 12");
}

TEST(LogTimes, TheHourThatRepeatsInAutumnIsNoJump) {
  std::string text = "timestamp,index,utilization.gpu\n";
  for (const char* time : {"01:50", "02:10", "02:30", "02:50", "02:10", "02:30", "02:50", "03:10"})
    text += fmt::format("2026/10/25 {}:00, 0, 5\n", time);
  const ReadLog log = read_logs({{"log.csv", text}}, {}, "Europe/Berlin");
  EXPECT_EQ(log.start(), "2026-10-24T23:50:00.000Z");
  EXPECT_EQ(log.duration_s(), 8400);
  EXPECT_EQ(log.left_out(), "");
}

TEST(LogTimes, ThatAreCoarserThanTheSamplesLoseNone) {
  std::string text = "timestamp,index,utilization.gpu\n";
  for (int row = 0; row < 80; ++row)
    text += fmt::format("{},0,{}\n", 1'767'607'200 + (row / 4), row % 4 == 3 ? 100 : 0);
  EXPECT_EQ(read_log(text).busy(), "80 at 25%");
}

TEST(LogTimes, EachRateWeighsByItsTime) {
  std::string text = "timestamp,index,utilization.gpu\n";
  for (int second = 0; second < 100; ++second) text += fmt::format("{},0,0\n", 1'767'607'200 + second);
  for (int minute = 1; minute <= 5; ++minute) text += fmt::format("{},0,0\n", 1'767'607'299 + (60 * minute));
  for (int row = 0; row < 700; ++row) text += fmt::format("{},0,100\n", 1'767'607'600 + (row / 7));
  const ReadLog log = read_log(text);
  EXPECT_EQ(log.busy(), "805 at 20%");
  EXPECT_NEAR(log.gpus.at(0).rollup(&R::busy_pct).covered().count(), 500, 1e-6);
  EXPECT_EQ(log.left_out(), "");
}

TEST(LogTimes, TheUnevenStepsOfTwoLoggersAreNoGaps) {
  std::string text = smi_header;
  for (int second = 0; second < 600; second += 15) text += smi_row(second, 50) + smi_row(second + 2, 50);
  EXPECT_EQ(read_log(text).left_out(), "");
}

TEST(LogTimes, ASpreadsheetsMinutesGoOnPastTheHour) {
  EXPECT_EQ(read_log("timestamp,index,utilization.gpu\n59:58.5,0,5\n59:59.5,0,5\n00:00.5,0,5\n").duration_s(),
            2);
}

TEST(TwoMachines, AreNotSeenInOneGpuWhoseMemoryJumpsAbout) {
  std::mt19937 random{1};
  std::string text = "timestamp,index,utilization.gpu,memory.used\n";
  for (int row = 0; row < 2000; ++row)
    text += fmt::format("{},0,50,{}\n", 1'767'607'200 + (row * 14 / 10), 1000 * (random() % 6));
  EXPECT_EQ(read_log(text).busy(), "2000 at 50%");
}

TEST(TwoMachines, InOneFileAreRefused) {
  std::string in_turn = smi_header;
  for (int second = 0; second < 40; ++second)
    in_turn += replaced(smi_row(second, 90), "1090", "40000") + smi_row(second + 0.4, 0);
  EXPECT_THAT(refusal_of(in_turn), HasSubstr("two machines"));
  EXPECT_THAT(refusal_of(smi_header + smi_rows(0, 30, 90) + smi_header + smi_rows(1, 31, 0)),
              HasSubstr("two machines"));
}

const std::string unnumbered_header = "timestamp, utilization.gpu [%]\n";

/// GPU n is 10n% busy, and its row comes `lag_s` after its neighbour's. The row `lost` is left out.
std::string rows_in_turn(int gpus, int rounds, double lag_s, int lost = -1) {
  std::string text = unnumbered_header;
  for (int round = 0; round < rounds; ++round) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      if ((round * gpus) + gpu != lost)
        text += fmt::format("{}, {} %\n", stamp(round + (gpu * lag_s)), 10 * gpu);
    }
  }
  return text;
}

TEST(UnnumberedGpus, AreCountedFromThePatternOfTheTimes) {
  for (const double lag_s : {0.0, 0.002, 0.03}) {
    for (const auto& [gpus, rounds] : {std::pair{1, 30}, {2, 30}, {3, 2}, {8, 3}, {8, 100}}) {
      SCOPED_TRACE(fmt::format("{} GPUs, {} rounds, {} s apart", gpus, rounds, lag_s));
      std::string expected = fmt::format("{} at 0%", rounds);
      for (int gpu = 1; gpu < gpus; ++gpu) expected += fmt::format(", {} at {}%", rounds, 10 * gpu);
      EXPECT_EQ(read_log(rows_in_turn(gpus, rounds, lag_s)).busy(), expected);
    }
  }
}

TEST(UnnumberedGpus, ALostRowDoesNotShiftTheRestToOtherGpus) {
  for (const int lost : {0, 41, 43}) {
    SCOPED_TRACE(lost);
    const ReadLog log = read_log(rows_in_turn(4, 30, 0.002, lost));
    EXPECT_EQ(log.busy(), "29 at 0%, 29 at 10%, 29 at 20%, 29 at 30%");
    EXPECT_EQ(log.left_out(), fmt::format("3 incomplete-round from line {}", lost == 0 ? 2 : 42));
  }
}

TEST(UnnumberedGpus, AreCountedBetweenDatesAndHeaders) {
  std::string text;
  for (int minute = 0; minute < 4; ++minute)
    text += fmt::format("Mon Jan  5 10:0{}:00 AM UTC 2026\nutilization.gpu [%]\n10 %\n20 %\n30 %\n", minute);
  const ReadLog log = read_log(text);
  EXPECT_EQ(log.busy(), "4 at 10%, 4 at 20%, 4 at 30%");
  EXPECT_EQ(log.duration_s(), 180);
}

TEST(UnnumberedGpus, WithoutTimesAreCountedFromTheirMemoryOrAsTold) {
  std::string text = "utilization.gpu [%], memory.used [MiB]\n";
  for (int round = 0; round < 12; ++round)
    text += fmt::format("90 %, {} MiB\n10 %, {} MiB\n", 70'000 + round, 400 + round);
  const ReadLog log = read_log(text);
  EXPECT_EQ(log.busy(), "12 at 90%, 12 at 10%");
  EXPECT_THAT(log.note("no-gpu-column"), HasSubstr("2 GPUs in turn"));
  EXPECT_EQ(read_log(text, {.gpus_per_round = 1}).busy(), "24 at 50%");
}

TEST(UnnumberedGpus, WithoutTimesALostRowCostsItsRoundAndALostGpuIsRefused) {
  const auto rounds = [](int count) {
    std::string text;
    while (count-- > 0) text += "90 %, 9001 MiB\n10 %, 1001 MiB\n50 %, 5001 MiB\n";
    return text;
  };
  const std::string start = "utilization.gpu [%], memory.used [MiB]\n" + rounds(200);
  const std::string incomplete = "90 %, 9001 MiB\n50 %, 5001 MiB\n";
  EXPECT_EQ(read_log(start + incomplete + rounds(10)).busy(), "210 at 90%, 210 at 10%, 210 at 50%");
  EXPECT_THAT(refusal_of(start + replaced(rounds(60), "10 %, 1001 MiB\n", "")), HasSubstr("no GPU column"));
}

TEST(UnnumberedGpus, OneThatIsSampledFasterThanItsTimesIsNotSeveral) {
  for (const double step_s : {0.5, 0.43}) {
    std::string text = "timestamp,gpu_util,mem_used_mb\n";
    for (int row = 0; row < 100; ++row)
      text +=
          fmt::format("{},50,{}\n", 1'767'607'200 + static_cast<int>(row * step_s), 1000 + (row / 3 * 20));
    EXPECT_EQ(read_log(text).busy(), "100 at 50%") << step_s;
  }
}

TEST(UnnumberedGpus, RowsThatShareTimesIrregularlyAreAskedAbout) {
  std::string text = unnumbered_header;
  for (int second = 0; second < 40; ++second) {
    for (int row = 0; row <= second * second % 7; ++row) text += stamp(second) + ", 5 %\n";
  }
  EXPECT_THAT(refusal_of(text), HasSubstr("--gpus-per-sample"));
}

TEST(SeveralLogs, ThatOverlapAreFromDifferentMachines) {
  const ReadLog log =
      read_logs({{"a.csv", smi_header + smi_rows(0, 10, 10)}, {"b.csv", smi_header + smi_rows(3, 13, 90)}});
  ASSERT_EQ(log.busy(), "10 at 10%, 10 at 90%");
  EXPECT_THAT(log.gpus[0].node, testing::EndsWith("a.csv"));
  EXPECT_THAT(log.gpus[1].node, testing::EndsWith("b.csv"));
}

TEST(SeveralLogs, ThatFollowEachOtherAreFromOneMachine) {
  const ReadLog log = read_logs(
      {{"gpu.log", smi_header + smi_rows(10, 20, 90)}, {"gpu.log.1", smi_header + smi_rows(0, 10, 10)}});
  EXPECT_EQ(log.busy(), "20 at 50%");
  EXPECT_THAT(log.note("continuation"), HasSubstr("gpu.log names no machine"));
}

TEST(SeveralLogs, ThatRepeatEachOthersRowsCountThemOnce) {
  const ReadLog log = read_logs({{"a.csv", smi_header + smi_rows(0, 10, 10) + smi_rows(10, 13, 90)},
                                 {"b.csv", smi_header + smi_rows(10, 20, 90)},
                                 {"empty.csv", ""},
                                 {"started.csv", smi_header}});
  EXPECT_EQ(log.busy(), "20 at 50%");
  EXPECT_THAT(log.note("files-left-out"),
              HasSubstr("2 files without samples; 3 samples that another file has too"));
}

TEST(SeveralLogs, OfOneGpuNeverCoverASecondTwice) {
  std::array<std::string, 2> texts;
  for (int half_second = 0; half_second < 40; ++half_second)
    texts.at(half_second % 2) += stamp(half_second / 2.0) + ", GPU-a, 50 %\n";
  const std::string header = "timestamp, uuid, utilization.gpu [%]\n";
  const ReadLog log = read_logs({{"a.csv", header + texts[0]}, {"b.csv", header + texts[1]}});
  EXPECT_EQ(log.gpus.at(0).rollup(&R::busy_pct).covered().count(), 20.5);
}

TEST(SeveralLogs, OfOneMomentEachStandForTheTimeBetweenThem) {
  std::vector<LogText> files;
  files.reserve(12);
  for (int minute = 0; minute < 12; ++minute)
    files.emplace_back(fmt::format("{}.csv", minute), smi_header + smi_row(60 * minute, 50));
  EXPECT_EQ(read_logs(files).gpus.at(0).intervals(), "1 60 60 60 60 60 60 60 60 60 60 60");
}

TEST(SeveralLogs, WithOtherFiguresAreJoinedByTime) {
  for (const double lag_s : {0.0, 0.4}) {
    SCOPED_TRACE(lag_s);
    std::string heat = "timestamp, index, temperature.gpu\n";
    for (int second = 0; second < 10; ++second) heat += stamp(second + lag_s) + ", 0, 61\n";
    const ReadLog log = read_logs({{"log.csv", smi_header + smi_rows(0, 10, 50)}, {"heat.csv", heat}});
    ASSERT_EQ(log.busy(), "10 at 50%");
    EXPECT_EQ(log.gpus[0].values(&R::temperature_c), "61 61 61 61 61 61 61 61 61 61");
  }
}

TEST(SeveralLogs, CannotBeJoinedIfOnlyOneHasDates) {
  EXPECT_THAT(try_reading({{"log.csv", clean_log()}, {"other.csv", "index,power.draw\n0,1\n"}}).refusal,
              HasSubstr("one at a time"));
}

}  // namespace
}  // namespace gpusol::log_test
