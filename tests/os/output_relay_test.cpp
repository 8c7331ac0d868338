#include "os/process/output_relay.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "os/machine.hpp"
#include "os/stop.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class OutputRelayTest : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    passed_on = Fd{ends[0]};
    const Fd target{ends[1]};
    relay = OutputRelay::start(target.get()).value();
  }

  /// Returns once the relay has passed the text on.
  void print(std::string_view text) {
    ASSERT_TRUE(write_all(relay.job_end().get(), text));
    std::string passed(text.size(), '\0');
    ASSERT_EQ(::read(passed_on.get(), passed.data(), passed.size()), std::ssize(text));
    EXPECT_EQ(passed, text);
  }

  /// Reads until there are so many copies, or the copies end.
  void read_copies(std::size_t count = SIZE_MAX) {
    while (texts.size() < count && relay.copies() >= 0) {
      ASSERT_TRUE(wait_for_input(relay.copies(), steady_now() + 30s));
      relay.read([&](const OutputRelay::Copy& copy) {
        texts.emplace_back(copy.bytes);
        arrivals.push_back(copy.arrival);
        follow_a_loss.push_back(copy.follows_a_loss);
      });
    }
  }

  Fd passed_on;
  OutputRelay relay;
  std::vector<std::string> texts;
  std::vector<Time> arrivals;
  std::vector<bool> follow_a_loss;
};

TEST_F(OutputRelayTest, ACopyThatIsReadLateHasTheTimeAtWhichItWasPrinted) {
  std::vector times{wall_clock_now()};
  for (const char* line : {"one\n", "two\n", "three\n"}) {
    print(line);
    times.push_back(wall_clock_now());
  }
  read_copies(3);  // The job prints no more, and does not end.
  ASSERT_THAT(texts, ElementsAre("one\n", "two\n", "three\n"));
  for (std::size_t line = 0; line < 3; ++line) {
    EXPECT_GE(arrivals[line], times[line]);
    EXPECT_LE(arrivals[line], times[line + 1]);
  }
}

TEST_F(OutputRelayTest, TheLastLinesAreCopiedWhenTheJobClosesItsOutput) {
  print("one\n");
  print("two\n");
  relay.job_end() = {};
  read_copies();
  EXPECT_THAT(texts, ElementsAre("one\n", "two\n"));
}

TEST_F(OutputRelayTest, TheLastLinesAreCopiedWhenTheCopiesEndAndLaterOnesAreStillPassedOn) {
  print("one\n");
  print("two\n");
  relay.end_copies();
  read_copies();
  print("three\n");
  EXPECT_THAT(texts, ElementsAre("one\n", "two\n"));
}

TEST_F(OutputRelayTest, AFloodThatNobodyCopiesIsPassedOnAndTheGapIsMarked) {
  constexpr int lines = 4000;
  for (int line = 0; line < lines; ++line) print(std::to_string(line) + std::string(4000, ' '));
  // Only once these copies are taken is there room for another.
  while (wait_for_input(relay.copies(), steady_now())) read_copies(texts.size() + 1);
  print(std::to_string(lines));
  relay.job_end() = {};
  read_copies();

  EXPECT_THAT(follow_a_loss, testing::Contains(true));
  int previous = -1;
  for (std::size_t copy = 0; copy < texts.size(); ++copy) {
    const int line = std::stoi(texts[copy]);
    EXPECT_EQ(follow_a_loss[copy], line != previous + 1) << line;
    previous = line;
  }
  EXPECT_EQ(previous, lines);
}

}  // namespace
}  // namespace gpusol
