#include "analysis/capture/stack_summary.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace gpusol {
namespace {

using namespace std::chrono_literals;
using profiling::StackFrame;

/// A part of a step: where the main thread is, and whether the GPU works meanwhile.
struct StepPart {
  std::chrono::milliseconds length;
  bool is_busy;
  std::vector<StackFrame> frames;
};

StackFrame own_frame(std::string function, int line) { return {"/job/train.py", std::move(function), line}; }
StackFrame torch_frame(std::string_view file, std::string function) {
  return {fmt::format("/env/lib/python3.12/site-packages/torch/{}", file), std::move(function), 1};
}

/// Six seconds of a job that repeats those parts.
struct SampledJob {
  profiling::SampledStacks sampled;
  ActivityLog activity;

  explicit SampledJob(const std::vector<StepPart>& parts) {
    for (const StepPart& part : parts) add_stack(1, part.frames);
    std::vector<bool> busy_by_ms;
    for (std::size_t at = 0; busy_by_ms.size() < 6000; at = (at + 1) % parts.size()) {
      const Time start{1ms * busy_by_ms.size()};
      sampled.stacks[at].times.emplace_back(start, start + parts[at].length);
      busy_by_ms.resize(busy_by_ms.size() + parts[at].length.count(), parts[at].is_busy);
    }
    for (std::ptrdiff_t end = 200; end <= 6000; end += 200) {
      Frame frame{.time = Time{1ms * end}, .interval = 200ms};
      frame.gpus.emplace_back().id = "gpu";
      const auto busy_ms = std::count(busy_by_ms.begin() + end - 200, busy_by_ms.begin() + end, true);
      frame.gpus[0].readings.busy_pct = static_cast<double>(busy_ms) / 2;
      activity.add(frame, std::array{frame.gpus[0].id});
    }
  }

  profiling::SampledStack& add_stack(int pid, const std::vector<StackFrame>& frames) {
    auto& stack = sampled.stacks.emplace_back(pid, true);
    for (const StackFrame& frame : frames) {
      const auto same = std::ranges::find_if(sampled.frames, [&](const StackFrame& known) {
        return std::tie(known.file, known.function, known.line) ==
               std::tie(frame.file, frame.function, frame.line);
      });
      stack.frames.push_back(same - sampled.frames.begin());
      if (same == sampled.frames.end()) sampled.frames.push_back(frame);
    }
    return stack;
  }

  [[nodiscard]] std::string verdict() const {
    const auto suspects = summarize_stacks(sampled, activity, {}, "/job").suspects;
    return suspects.empty() ? "none" : suspects[0].place.where + (suspects[0].is_clear ? "" : "?");
  }
};

const StackFrame loop_line = own_frame("<module>", 9);

TEST(StackSummary, NamesTheWaitAndNotTheLongerTimeOnTheGpu) {
  const SampledJob job{{{70ms, true, {loop_line, own_frame("forward", 20)}},
                        {30ms, false, {loop_line, own_frame("log", 31)}}}};
  EXPECT_EQ(job.verdict(), "train.py:31 in log()");
}

TEST(StackSummary, NamesMostOfAWaitThoughTheTimeOnTheGpuIsNearerToAllOfIt) {
  const SampledJob job{{{56ms, true, {loop_line, own_frame("forward", 20)}},
                        {30ms, false, {loop_line, own_frame("log", 31)}},
                        {7ms, false, {own_frame("<module>", 10)}},
                        {7ms, false, {own_frame("<module>", 11)}}}};
  EXPECT_EQ(job.verdict(), "train.py:31 in log()");
}

TEST(StackSummary, AddsUpAWaitThatIsSpreadOverSeveralFunctions) {
  const StackFrame augment = own_frame("augment", 40);
  const SampledJob job{{{60ms, true, {loop_line, own_frame("forward", 20)}},
                        {12ms, false, {loop_line, augment, own_frame("flip", 50)}},
                        {16ms, false, {loop_line, augment, own_frame("blur", 60)}},
                        {12ms, false, {loop_line, augment, own_frame("crop", 70)}}}};
  EXPECT_EQ(job.verdict(), "train.py:60 in blur()");
}

TEST(StackSummary, IsNotSureBetweenEqualPartsUnlessTheSamplesOrASyncTellThemApart) {
  const auto halves = [](std::chrono::milliseconds length, const StackFrame& on_gpu) {
    return SampledJob{
        {{length, true, {loop_line, on_gpu}}, {length, false, {loop_line, own_frame("log", 31)}}}};
  };
  EXPECT_THAT(halves(50ms, own_frame("forward", 20)).verdict(), testing::EndsWith("?"));
  EXPECT_EQ(halves(700ms, own_frame("forward", 20)).verdict(), "train.py:31 in log()");
  EXPECT_EQ(halves(50ms, torch_frame("cuda/__init__.py", "synchronize")).verdict(), "train.py:31 in log()");
}

TEST(StackSummary, LooksIntoTheWorkersThatTheLoaderWaitsFor) {
  const StackFrame in_loader = torch_frame("utils/data/dataloader.py", "__next__");
  SampledJob job{{{50ms, true, {own_frame("<module>", 10)}},
                  {50ms, false, {loop_line, in_loader, {"/env/lib/python3.12/selectors.py", "select", 4}}}}};
  EXPECT_EQ(job.verdict(), "train.py:9");
  job.add_stack(2, {loop_line,
                    torch_frame("utils/data/_utils/worker.py", "_worker_loop"),
                    own_frame("decode", 57),
                    {"/env/lib/python3.12/site-packages/PIL/Image.py", "load", 900}})
      .times = {{Time{}, Time{6s}}};
  EXPECT_EQ(job.verdict(), "train.py:57 in decode()");
}

TEST(StackSummary, ALauncherIsNoPartOfTheLoop) {
  SampledJob job{{{100ms, false, {loop_line, own_frame("log", 31)}}}};
  job.add_stack(2, {{"/env/bin/torchrun", "<module>", 8}, torch_frame("distributed/run.py", "main")})
      .times = {{Time{}, Time{6s}}};
  job.add_stack(3, {{"/job/sweep.py", "<module>", 3}, {"/env/lib/python3.12/subprocess.py", "wait", 5}})
      .times = {{Time{}, Time{6s}}};
  const auto places = summarize_stacks(job.sampled, job.activity, {}, "/job").places;
  ASSERT_EQ(places.size(), 1U);
  EXPECT_DOUBLE_EQ(places[0].share_pct, 100);
}

TEST(StackSummary, BlamesNothingWhileTheGpuIsBusy) {
  EXPECT_EQ((SampledJob{{{100ms, true, {loop_line, own_frame("log", 31)}}}}.verdict()), "none");
}

}  // namespace
}  // namespace gpusol
