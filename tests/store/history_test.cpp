#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "store/history_reader.hpp"
#include "store/history_writer.hpp"
#include "support/frames.hpp"
#include "support/printing.hpp"

namespace gpusol {
namespace {

// Two minutes and a second of one GPU, which is 40% busy but for one second at 100% in the first minute.
class History : public testing::Test {
 protected:
  void SetUp() override {
    std::vector<std::shared_ptr<const Frame>> frames;
    for (int second = 1; second <= 121; ++second) {
      Frame frame = busy_frame(second, 1);
      frame.gpus[0].readings.busy_pct = second == 30 ? 100.0 : 40.0;
      frame.gpus[0].readings.fan_pct = Missing::NotSupported;
      frames.push_back(std::make_shared<Frame>(std::move(frame)));
    }
    auto writer = HistoryWriter::open(path_, 1e8);
    ASSERT_TRUE(writer) << writer.error().message;
    ASSERT_EQ(writer->write(frames).error_or(""), "");
    writer->finish();
  }

  void TearDown() override { std::filesystem::remove(path_); }

  [[nodiscard]] std::vector<Frame> read(Seconds coarsest) const {
    ReadIssues issues{"history"};
    const auto reader = HistoryReader::open(path_, {.coarsest = coarsest}, issues).value();
    std::vector<Frame> frames;
    for (Frame frame; reader->next(frame).value();) frames.push_back(frame);
    return frames;
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = testing::TempDir() + fmt::format("gpusol-history-{}.db", ::getpid());
};

TEST_F(History, KeepsEveryLiveFrameAfterTheClockHasSteppedBack) {
  std::vector<std::shared_ptr<const Frame>> frames;
  // Two more hours, in the middle of which the clock is set back by 50 minutes.
  for (int second = 130; second <= 7320; second += 10) {
    auto frame = std::make_shared<Frame>(busy_frame(second > 3720 ? second - 3000 : second, 1));
    if (second > 3720) frame->time += std::chrono::milliseconds{300};
    frame->interval = frame->gpus[0].interval = Seconds{10};
    frames.push_back(std::move(frame));
  }
  ASSERT_EQ(HistoryWriter::open(path(), 1e8, true)->write(frames).error_or(""), "");
  for (const Seconds coarsest : {Seconds{1}, Seconds{60}}) {
    Seconds covered{};
    for (const Frame& frame : read(coarsest)) covered += frame.gpus.at(0).interval;
    EXPECT_NEAR(covered.count(), 121 + 7200, 60) << coarsest;
  }
}

TEST_F(History, GivesBackEachSecondWithTheReasonsForWhatIsMissing) {
  const auto frames = read(Seconds{1});
  ASSERT_EQ(frames.size(), 121);
  EXPECT_EQ(frames[29].time, busy_frame(30, 1).time);
  EXPECT_EQ(frames[29].gpus.at(0).readings.busy_pct, 100.0);
  EXPECT_EQ(frames[30].gpus.at(0).readings.busy_pct, 40.0);
  EXPECT_EQ(frames[30].gpus.at(0).readings.fan_pct, Missing::NotSupported);
}

TEST_F(History, KeepsTheMeanAndThePeakOfAMinute) {
  const Frame minute = read(Seconds{60}).at(0);
  EXPECT_EQ(minute.interval, Seconds{60});
  const SubjectRollups* rollups = find_rollups(minute, Subject::Gpu, "GPU-0");
  ASSERT_NE(rollups, nullptr);
  const Rollup& busy = rollups->columns.at(gpu_metric_index(&GpuReadings::busy_pct));
  EXPECT_NEAR(*busy.mean(), 41, 0.01);
  EXPECT_EQ(busy.max(), 100.0);
}

}  // namespace
}  // namespace gpusol
