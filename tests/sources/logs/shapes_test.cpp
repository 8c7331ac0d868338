// Logs that have something else than a cell for each figure of one GPU.

#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

/// Four samples, a second apart. {0} is a Unix time, {1} is 20 to 80, {2} peaks at 4000, and {3} counts from
/// 0.
std::string four_samples(std::string_view form, std::string_view separator = "\n") {
  std::vector<std::string> samples;
  for (int at = 0; const int memory : {1000, 2000, 4000, 3000}) {
    samples.push_back(fmt::format(fmt::runtime(form), 1'772'445'600 + at, 20 * (at + 1), memory, at));
    ++at;
  }
  return fmt::format("{}\n", fmt::join(samples, separator));
}

/// The first GPU has those four samples, and a second is always 7% busy.
void expect_four_samples(const std::string& text, int gpus) {
  SCOPED_TRACE(text);
  const ReadLog log = read_log(text);
  ASSERT_EQ(log.busy(), gpus == 1 ? "4 at 50%" : "4 at 50%, 4 at 7%");
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), 4000 * mebibyte);
  EXPECT_EQ(log.duration_s(), 3);
}

TEST(ListsInCells, HoldAValueForEachGpu) {
  for (const char* cells :
       {R"("[{1}, 7]","[{2}, 9]")", "[{1}, 7],[{2}, 9]", "{1};7,{2};9", "{1}|7,{2}|9", "{1} 7,{2} 9",
        R"("{1} %, 7 %","{2} MiB, 9 MiB")", R"x("({1}.0, 7.0)","({2}, 9)")x"})
    expect_four_samples("time,gpu_util,gpu_mem_mb,cpu\n" + four_samples(fmt::format("{{0}},{},3.5", cells)),
                        2);
  expect_four_samples("time,gpu_util,gpu_mem_mb\n" + four_samples("{0},[{1}],[{2}]"), 1);
}

TEST(ListsInCells, OfDifferentLengthsAreNoGpus) {
  EXPECT_NE(refusal_of("epoch,gpu_util\n1,\"[5, 6]\"\n2,\"[5, 6, 7]\"\n3,\"[5, 6, 7, 8]\"\n4,[5]\n"), "");
}

TEST(ListsInCells, NeverPassForOneNumber) {
  for (const char* cell : {"10 0", "\"1,0,0\"", "0 100"}) {
    const ReadLog log = read_log(fmt::format("index,utilization.gpu\n0,20\n0,{}\n0,40\n", cell));
    EXPECT_EQ(log.gpus.at(0).rollup(&R::busy_pct).max(), 40.0) << cell;
  }
}

TEST(LongJson, IsJoinedIntoSamples) {
  const auto lines = [](std::string_view gpu, std::string_view metric, std::string_view value) {
    return four_samples(R"({{"ts": {0}, "metric": ")" + std::string{metric} + R"(", "value": )" +
                        std::string{value} + R"(, "labels": {{"gpu": )" + std::string{gpu} + "}}}}");
  };
  expect_four_samples(
      lines("0", "gpu_util", "{1}") + lines("1", "gpu_util", "7") + lines("0", "gpu_mem_used_mb", "{2}"), 2);
  expect_four_samples("ts,metric_type,val\n" + four_samples("{0},gpu_util,{1}\n{0},gpu_mem_mb,{2}"), 1);
}

TEST(LongTable, ADamagedFirstRowCostsThatRow) {
  for (const char* first : {"1772445599,gpu_util,N/A", "1772445600,gpu_util.,99"}) {
    const std::string text = fmt::format("ts,metric,value\n{}\n", first) + four_samples("{0},gpu_util,{1}");
    EXPECT_EQ(read_log(text).gpus.at(0).rollup(&R::busy_pct).mean(), 50.0) << first;
  }
}

TEST(JsonDocument, CanHaveItsSamplesUnderTheirTimes) {
  expect_four_samples(
      '{' + four_samples(R"("2026-03-02 10:00:0{3}": {{"gpu_util": {1}, "gpu_mem_mb": {2}}})", ",") + '}', 1);
}

TEST(JsonDocument, OfADataFrameHasRowsAndNotGpusUnderNumbers) {
  expect_four_samples(fmt::format(R"({{"time": {{{}}}, "gpu_util": {{{}}}, "gpu_mem_mb": {{{}}}}})",
                                  four_samples(R"("{3}": {0})", ","), four_samples(R"("{3}": {1})", ","),
                                  four_samples(R"("{3}": {2})", ",")),
                      1);
}

TEST(JsonDocument, CanHaveAListOfSamplesForEachGpu) {
  const std::string first = four_samples(R"({{"time": {0}, "util": {1}, "mem_used_mb": {2}}})", ",");
  const std::string second = four_samples(R"({{"time": {0}, "util": 7, "mem_used_mb": 9}})", ",");
  expect_four_samples(fmt::format(R"({{"gpu_0": [{}], "gpu_1": [{}]}})", first, second), 2);
  expect_four_samples(fmt::format(R"({{"gpus": {{"0": [{}], "1": [{}]}}}})", first, second), 2);
  expect_four_samples(fmt::format(R"({{"gpu": [{}]}})", first), 1);
}

TEST(JsonLines, AListOfCoresIsNoColumnOfSamples) {
  const std::string cores = fmt::to_string(fmt::join(std::vector(32, 5), ","));
  expect_four_samples(
      four_samples(R"({{"time": {0}, "gpu_util": {1}, "gpu_mem_mb": {2}, "cpu_util": [)" + cores + "]}}"), 1);
}

TEST(Influx, LinesOfTelegrafAreRead) {
  const std::string text = four_samples(
      R"(nvidia_smi,host=n1,index=0,name=NVIDIA\ A10 driver="5, x",memory_used={2}i,utilization_gpu={1}i {0}000000000)"
      "\ncpu,cpu=cpu0,host=n1 usage_user=12.5 {0}000000000\n"
      "> nvidia_smi,host=n1,index=1 memory_used=9i,utilization_gpu=7i {0}000000000");
  expect_four_samples(text, 2);
  EXPECT_EQ(read_log(text).gpus.at(0).first().name, "NVIDIA A10");
  EXPECT_EQ(read_log(text).gpus.at(0).node, "n1");
  for (const char* cut : {"utilization_gpu=9", "utilization_gpu=90i 1772445604"})
    expect_four_samples(text + "nvidia_smi,host=n1,index=0 " + cut + '\n', 2);
}

TEST(Typeperf, ProcessesAddUpAndTheBusiestEngineStandsForTheGpu) {
  const auto engine = [](int pid, int adapter, std::string_view type) {
    return fmt::format(R"x(,"\\PC\GPU Engine(pid_{}_luid_0x0_0xA{}_phys_0_eng_{})\Utilization Percentage")x",
                       pid, adapter, type);
  };
  const std::string header = R"x("(PDH-CSV 4.0) (Pacific Standard Time)(480)")x" +
                             engine(1, 1, "0_engtype_3D") + engine(1, 1, "1_engtype_Copy") +
                             engine(2, 1, "2_engtype_Cuda") + engine(1, 2, "0_engtype_3D") +
                             engine(2, 2, "0_engtype_3D") + engine(3, 2, "0_engtype_3D") +
                             R"x(,"\\PC\GPU Adapter Memory(luid_0x0_0xA1_phys_0)\Dedicated Usage")x" + '\n';
  const ReadLog log = read_log(
      header + four_samples(R"("03/02/2026 10:00:0{3}.000","9.5","99","{1}.0","3.0","4.0"," ","{2}")"));
  ASSERT_EQ(log.busy(), "4 at 50%, 4 at 7%");
  EXPECT_EQ(log.gpus[0].values(&R::memory_used_bytes), "1000 2000 4000 3000");
  EXPECT_EQ(log.start(), "2026-03-02T18:00:00.000Z");
  EXPECT_THAT(refusal_of("\"(PDH-CSV 4.0)\",\"\\\\PC\\Memory\\Pages\"\n"), HasSubstr("GPU Engine"));
}

TEST(Typeperf, NvidiasOwnCounterIsRead) {
  const std::string header = R"x("(PDH-CSV 4.0)","\\PC\NVIDIA GPU(#0 RTX (id=1))\% GPU Usage")x";
  EXPECT_EQ(read_log(header + '\n' + four_samples(R"("03/02/2026 10:00:0{3}.000","{1}")")).busy(),
            "4 at 50%");
}

TEST(Thousands, APointThatCouldGroupThemIsAskedAbout) {
  for (const char* header : {"gpu_util;mem_used_mb", "gpu_util,mem_used_mb", "utilization.gpu,memory.used",
                             "gpu_util;gpu_clock_mhz", "gpu_util;gpu_power_w"}) {
    const std::string separator = std::string_view{header}.contains(';') ? ";" : ",";
    EXPECT_THAT(refusal_of(header + replaced("\n20|980\n40|1.000\n", "|", separator)), HasSubstr("--decimal"))
        << header;
  }
  EXPECT_THAT(refusal_of("ts;metric;value\n1772445600;gpu_mem_mb;1.000\n"), HasSubstr("--decimal"));
  EXPECT_EQ(
      read_log("gpu_util;gpu_power_w\n40;1.000\n", {.decimal_mark = ','}).gpus.at(0).values(&R::power_w),
      "1000");
}

TEST(Thousands, APointIsDecimalWhereAnotherCellOrTheSizeShowsIt) {
  EXPECT_EQ(read_log("gpu_power_w;temp\n1.000;50.5\n").gpus.at(0).values(&R::power_w), "1");
  EXPECT_EQ(read_log("gpu_util,gpu_power_w\n40,250.125\n").gpus.at(0).values(&R::power_w), "250.125");
}

TEST(OwnTable, ContainersKeepTheirGpusInAnyOrderOfRows) {
  const std::string rows = four_samples("{0},a,{1},{2}\n{0},b,7,9");
  expect_four_samples(
      "time,container,gpu_util,gpu_mem_mb\n" +
          replaced(rows, "1772445601,a,40,2000\n1772445601,b,7,9", "1772445601,b,7,9\n1772445601,a,40,2000"),
      2);
}

TEST(OwnTable, FiguresAmongTheGpusAreNotTheHosts) {
  expect_four_samples("time,host,gpu_util,memory_used\n" + four_samples("{0},n1,{1},{2}"), 1);
  const std::string rows = four_samples("{0},{1},90,12");
  EXPECT_EQ(read_log("time,gpu_util,power_w,cpu_util\n" + rows).gpus.at(0).values(&R::power_w),
            "90 90 90 90");
  EXPECT_EQ(read_log("time,cpu_util,power_w,gpu_util\n" + rows).gpus.at(0).values(&R::power_w), "- - - -");
}

TEST(OwnTable, ARowForAllGpusTogetherIsNoGpu) {
  const std::string text =
      "time,gpu,gpu_util,gpu_mem_mb\n" + four_samples("{0},0,{1},{2}\n{0},1,7,9\n{0},avg,30,900");
  expect_four_samples(text, 2);
  EXPECT_EQ(read_log(text).left_out(), "4 other-line from line 4");
}

TEST(OwnTable, GpusCanBeNumberedUnderOtherNames) {
  for (const char* name : {"gpu_name", "worker"}) {
    expect_four_samples(fmt::format("time,{},gpu_util,gpu_mem_mb\n", name) +
                            four_samples("{0}.0,GPU0,{1},{2}\n{0}.0,GPU1,7,9"),
                        2);
    EXPECT_EQ(read_log(fmt::format("{},gpu_util\nGPU3,5\n", name)).gpus.at(0).first().index, 3);
  }
}

TEST(OwnTable, ProcessesAreNotTakenForGpus) {
  EXPECT_THAT(refusal_of("time,pid,gpu_util\n" + four_samples("{0},11,{1}\n{0},12,{1}")), HasSubstr("--map"));
}

TEST(OwnText, NumbersCanHaveCommas) {
  const ReadLog log =
      read_log(four_samples("2026-03-02 10:00:0{3} GPU Util: {1},5% Power: 110,25 W GPU Memory: 1,024 MB"));
  ASSERT_EQ(log.busy(), "4 at 50.5%");
  EXPECT_EQ(log.gpus[0].rollup(&R::power_w).max(), 110.25);
  EXPECT_EQ(log.gpus[0].rollup(&R::memory_used_bytes).max(), gibibyte);
}

TEST(OwnTable, CanLackANameForASecondTime) {
  expect_four_samples("time,gpu_index,gpu_util,mem_used_mb\n" +
                          four_samples("2026-03-02 10:00:0{3},2026/03/02 10:00:0{3}.000, 0, {1}, {2}"),
                      1);
}

TEST(OwnTable, WhoseRowsDoNotFitIsToldSo) {
  EXPECT_THAT(refusal_of("time,gpu_util,mem_used\n" + four_samples("{0},{1},{2},7,9")),
              HasSubstr("header names 3 columns, but its rows have 5"));
  EXPECT_THAT(refusal_of(four_samples("{0},{1},{2}\n{0},{1},{2},5")), HasSubstr("from 3 to 4 cells"));
}

TEST(ShortLog, TwoLongPausesAreGaps) {
  std::string text = smi_header;
  for (const int minute : {0, 5, 10, 15, 130, 135, 185}) text += smi_row(minute * 60, 50);
  EXPECT_EQ(read_log(text).gpus.at(0).intervals(), "300 300 300 300 300 300 300");
}

TEST(NoHeader, CanStartWithAUnixTime) { expect_four_samples(four_samples("{0}, {1} %, {2} MiB"), 1); }

TEST(NoHeader, WithoutUnitsNeedsTheMemoryOfAGpu) {
  const auto rows = [](int total) {
    std::string text;
    for (int second = 0; second < 40; ++second) {
      text += fmt::format("{}, {}, {}, {}\n", 1'772'445'600 + second, second < 10 ? 2 : 90,
                          second < 10 ? 300 : 12'000, total);
    }
    return text;
  };
  EXPECT_EQ(read_log(rows(24'564)).busy(), "40 at 68%");
  EXPECT_THAT(refusal_of(rows(31'989)), HasSubstr("--columns"));
}

TEST(OwnText, IsReadByUnitsAloneAndInOtherLanguages) {
  expect_four_samples(four_samples("[2026-03-02 10:00:0{3}] GPU0 {1}% {2}MiB/8192MiB 90W 55C"), 1);
  expect_four_samples(
      four_samples("2026-03-02 10:00:0{3} GPU使用率: {1}%, 显存: {2}MB/8192MB, 预留显存: 5000MB"), 1);
  expect_four_samples("시간,GPU 사용률(%),GPU 메모리 사용량(MB)\n" + four_samples("{0},{1},{2}"), 1);
}

TEST(OtherTools, RowsOfTheSmiTableAreReadWithoutTheRest) {
  expect_four_samples(
      four_samples("2026-03-02 10:00:0{3}\n"
                   "| 30%   55C    P2   110W / 350W |   {2}MiB / 24576MiB |     {1}%      Default |\n"
                   "| N/A   30C    P8    20W / 350W |      9MiB / 24576MiB |      7%      Default |"),
      2);
}

TEST(OtherTools, TegrastatsWithoutTheGpusLoadHasItsPower) {
  const ReadLog log =
      read_log("RAM 2000/7850MB (lfb 3x4MB) CPU [0%@2035] GPU@41C VDD_IN 3600/3600 VDD_GPU 370/371\n");
  EXPECT_EQ(log.busy(), "1 at -%");
  EXPECT_EQ(log.gpus.at(0).values(&R::power_w), "0.37");
}

}  // namespace
}  // namespace gpusol::log_test
