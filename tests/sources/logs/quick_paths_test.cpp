// The quick ways of reading a large log must give what the plain ones do.

#include <random>

#include <ranges>
#include "base/cell_splitter.hpp"
#include "base/digits.hpp"
#include "sources/logs/read_log.hpp"

namespace gpusol::log_test {
namespace {

TEST(QuickPaths, ShortNumbersAreThoseOfTheFullParser) {
  std::mt19937_64 random{1};
  for (int round = 0; round < 5000; ++round) {
    std::string text = std::to_string(random() % 1'000'000'000'000'000);
    if (round % 3 != 0) text.insert(1 + (random() % text.size()), ".");
    std::string_view rest = text;
    EXPECT_EQ(take_short_number(rest, true), to_number(text)) << text;
  }
}

TEST(QuickPaths, CellsEndAtEverySeparatorInLinesOfAnyLength) {
  std::mt19937 random{1};
  CellSplitter splitter;
  for (std::size_t size = 0; size < 200; ++size) {
    std::string line(size, 'x');
    for (char& c : line) c = random() % 5 == 0 ? ',' : c;
    const auto& cells = splitter.split(line, ',');
    EXPECT_EQ(std::ssize(cells), std::ranges::count(line, ',') + 1) << line;
    EXPECT_EQ(fmt::to_string(fmt::join(cells, ",")), line);
  }
}

TEST(QuickPaths, ALogThatIsReadAheadGivesTheSameFramesAndWarnings) {
  std::string text =
      "timestamp,hostname,index,name,pod,utilization.gpu,memory.used,power.draw,clocks_event_reasons.active,"
      "remark\n";
  const std::string remark(4000, 'x');  // It makes the file large enough for a second thread.
  for (int second = 0; second < 1200; ++second) {
    if (second / 20 == 30) continue;
    if (second == 900) text += "2026/0\n";
    for (int gpu = 0; gpu < (second % 20 == 9 ? 1 : 2); ++gpu) {
      text += fmt::format("{},n{},{},{},{},{},{},{},0x{},{}\n", stamp(second), second / 1100, gpu,
                          second < 300 ? "A10" : "L4", second % 7 == 0 ? "pod" : "",
                          second % 11 == 0 ? "[GPU is lost]" : std::to_string(second % 102),
                          second % 5 == 1 ? "" : "900", second == 50 ? 9000 : 90, second % 3 * 4, remark);
    }
  }
  ASSERT_GT(text.size(), 8U << 20U);
  const ReadLog ahead = read_log(text);
  const ReadLog plain = read_log(text, {.read_to_end = false});
  ASSERT_EQ(ahead.everything(), plain.everything());
  EXPECT_THAT(plain.left_out(), testing::AllOf(HasSubstr("gap"), HasSubstr("out-of-range")));
  EXPECT_EQ(ahead.left_out(), plain.left_out());
  for (const auto [out, in] : std::views::zip(ahead.frames, plain.frames)) {
    EXPECT_EQ(out.workloads.size(), in.workloads.size());
    EXPECT_EQ(out.gpus[0].state, in.gpus[0].state);
    EXPECT_EQ(out.gpus[0].readings.throttle, in.gpus[0].readings.throttle);
  }
}

}  // namespace
}  // namespace gpusol::log_test
