// Logs as people's own scripts write them, where a column's meaning must be worked out.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

constexpr std::string_view script_banner =
    "[2026-03-02 10:00:00] Starting the monitor\n"
    "[2026-03-02 10:00:00] GPU 0: NVIDIA A10 - Memory: 900MB/ 24576MB - Utilization: 45%\n";

std::string titled_rows(std::string_view low, std::string_view high) {
  std::string text{script_banner};
  for (int minute = 10; minute < 30; ++minute)
    text += fmt::format("[2026-03-02 10:{}:00] GPU status:\n{}\n", minute, minute % 2 == 0 ? low : high);
  return text;
}

TEST(ScriptLogs, RowsUnderTimedTitlesAreReadAndNotTheirBanner) {
  const ReadLog log = read_log(titled_rows("0, 10, 1000, 24576, 49", "0, 90, 8000, 24576, 52"));
  EXPECT_EQ(log.busy(), "20 at 50%");
  EXPECT_EQ(log.duration_s(), 19 * 60);
}

TEST(ScriptLogs, ABannerDoesNotSpeakForRowsThatCannotBeRead) {
  EXPECT_THAT(refusal_of(titled_rows("41, 49", "44, 52")), HasSubstr("it has no header"));
}

TEST(ScriptLogs, LabelledLinesThatAlsoHaveBareNumbersAreRead) {
  std::string text;
  for (int second = 10; second < 30; ++second)
    text += fmt::format("2026-03-02 10:00:{} GPU_util:80, 7928, 192.92\n", second);
  EXPECT_EQ(read_log(text).busy(), "20 at 80%");
}

TEST(ScriptLogs, NamesWithASpaceAreToldApartByWiderGaps) {
  const ReadLog log = read_log(
      "Time     GPU%   Mem Used   Mem Total  Temp   Power\n"
      "     0.5    9.0       1361       8192   45.0     71.5\n"
      "     1.5   21.0       1319       8192   45.0     74.0\n");
  EXPECT_EQ(log.busy(), "2 at 15%");
  EXPECT_EQ(log.gpus.at(0).samples.back().readings.memory_used_bytes, 1319 * mebibyte);
}

TEST(ScriptLogs, MegabytesAreDecimalWhereTheirDigitsComeToWholePages) {
  const auto last_bytes = [](double unit) {
    std::string text = "seconds,gpu_util,gpu_mem_used_mb\n";
    for (const int pages : {9176, 9177, 21'819})
      text += fmt::format("{},50,{}\n", pages, pages * 65'536.0 / unit);
    return text_of(read_log(text).gpus.at(0).samples.back().readings.memory_used_bytes);
  };
  EXPECT_EQ(last_bytes(1e6), "1429929984");
  EXPECT_EQ(last_bytes(mebibyte), "1429929984");
}

TEST(ScriptLogs, WattsAloneAreAGpusOnlyIfTheFilesNameSaysSo) {
  const std::string text = "Timestamp,Power (W)\n2026-03-02 10:00:00,361.5\n2026-03-02 10:00:01,300\n";
  EXPECT_EQ(read_logs({{"gpu_power.csv", text}}, {}).gpus.at(0).values(&R::power_w), "361.5 300");
  EXPECT_NE(refusal_of(text), "");
}

TEST(ScriptLogs, AProcessorsSharesAreNotAGpus) {
  EXPECT_THAT(refusal_of("2026-03-02 10:00:00, 4.6%,205\n2026-03-02 10:01:00, 14.0%,208\n"),
              HasSubstr("it has no header"));
}

TEST(ScriptLogs, BareRowsOfNvidiaSmiGiveBusyTimeAndLeaveWhatMayBeAClock) {
  const ReadLog log = read_log(
      "2026/03/02 10:00:00.000, 0, NVIDIA A10, 61, 100, 1695\n"
      "2026/03/02 10:00:01.000, 0, NVIDIA A10, 62, 20, 1410\n");
  EXPECT_EQ(log.busy(), "2 at 60%");
  EXPECT_EQ(log.gpus.at(0).values(&R::memory_used_bytes), "- -");
}

TEST(ScriptLogs, ADashSkipsAColumnThatHasAUnit) {
  const ReadLog log = read_log("10 %, 5001 MHz\n30 %, 5001 MHz\n", {.columns = {"utilization.gpu", "-"}});
  EXPECT_EQ(log.busy(), "2 at 20%");
  EXPECT_EQ(log.gpus.at(0).values(&R::sm_clock_mhz), "- -");
}

TEST(ScriptLogs, DmonsPowerViolationIsEachGpusShareOfTime) {
  std::string text = "# gpu pwr gtemp mtemp sm mem enc dec pviol tviol\n# Idx W C C % % % % % bool\n";
  for (int second = 0; second < 100; ++second)
    text += "0 300 60 70 99 40 0 0 25 0\n1 300 60 70 99 40 0 0 2 0\n";
  const ReadLog log = read_log(text);
  const auto capped = [&](int gpu) {
    return std::ranges::count_if(log.gpus.at(gpu).samples,
                                 [](const Gpu& sample) { return sample.readings.throttle != 0.0; });
  };
  EXPECT_EQ(capped(0), 25);
  EXPECT_EQ(capped(1), 2);
}

}  // namespace
}  // namespace gpusol::log_test
