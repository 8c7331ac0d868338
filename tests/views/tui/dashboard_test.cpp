#include "views/tui/dashboard.hpp"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>
#include <ranges>

#include "base/utf8.hpp"
#include "support/frames.hpp"

namespace gpusol::tui {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

using Grid = std::vector<std::string>;

class Bench {
 public:
  explicit Bench(int gpus, const std::function<void(Frame&)>& change = [](Frame&) {}) {
    for (int second = 0; second < 30; ++second) {
      Frame frame = busy_frame(second, gpus, 2);
      change(frame);
      timeline_.add(frame);
      timeline_.keep(std::move(frame));
    }
    data.now = timeline_.at("n1", Time::max());
  }

  /// A string for each row, with a space for each empty cell.
  Grid draw(int width, int height) {
    Canvas canvas{width, height};
    dashboard.draw(canvas, data);
    Grid grid(height);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width;) {
        const std::string_view glyph = canvas.row(y)[x].glyph();
        const std::string_view cell = glyph.empty() ? " " : glyph;
        grid[y] += cell;
        x += std::max(1, static_cast<int>(display_width(cell)));
      }
    }
    return grid;
  }

  Dashboard dashboard{[](Time) { return "2026-01-05 10:00:29 UTC"; }};
  ScreenData data{
      .timeline = &timeline_, .notices = &remarks_, .is_this_machine = true, .interval = Seconds{1}};

 private:
  Timeline timeline_{{}, 0};
  Notices remarks_;
};

TEST(Dashboard, EightGpusFitEightyByTwentyFour) {
  EXPECT_EQ(fmt::format("\n{}$\n", fmt::join(Bench{8}.draw(80, 24), "$\n")), R"(
 gpusol  1 Overview  2 GPU  3 Processes  ? Help  n1                    10:00:29 $
 8 of 8 GPUs at work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth.  $
 ✓ memory-bound (8 GPUs) Memory bandwidth is the limit, at 78% of its peak, wit…$
╭ 8 × H100 80GB HBM3 ──────────────────────────────────────────────────────────╮$
│ GPU Compute SOL   Memory SOL    Busy     GiB     W  °C Finding               │$
│   0 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   1 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   2 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   3 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   4 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   5 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   6 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
│   7 ■·······  14% ■■■■■■··  78%  98%   70/80   520  62 ✓ memory-bound        │$
╰──────────────────────────────────────────────────────────────────────────────╯$
╭ GPU 0 Compute SOL 14% ─── ⠒ busy 98% ╮╭ GPU 0 Memory SOL 78% ────────────────╮$
│                  ⠈⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉⠉ ││                                      │$
│                                      ││                  ⢰⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶ │$
│                                      ││                  ⢸⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿ │$
│                                      ││                  ⢸⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿ │$
│                                      ││                  ⢸⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿ │$
│                  ⢰⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶⣶ ││                  ⢸⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿ │$
╰──────────────────── 1 min, 0 to 100% ╯╰──────────────────── 1 min, 0 to 100% ╯$
 CPU 5.2/16  RAM 38.0/128 GiB  Net - in - out  Disk - r - w                     $
 Enter detail  Space pause  r record  - zoom out  + in  ← earlier        q quit $
)");
}

TEST(Dashboard, ALargeTerminalHasChartsForEveryGpuAndNoEmptyRow) {
  const Grid grid = Bench{8}.draw(160, 60);
  for (const auto* part :
       {"GPU 0 Compute SOL", "GPU 7 Memory SOL", "Findings", "Processes ─", "Host", "Clock MHz"})
    EXPECT_THAT(grid, Contains(HasSubstr(part)));
  EXPECT_THAT(grid, Not(Contains(std::string(160, ' '))));
}

TEST(Dashboard, TheChosenGpuStaysInSightInALowTerminal) {
  Bench bench{16};
  bench.draw(80, 12);
  bench.dashboard.press("S-Tab");
  const Grid grid = bench.draw(80, 12);
  EXPECT_THAT(grid, Contains(HasSubstr("│  15 ■")));
  EXPECT_THAT(grid, Contains(HasSubstr("16 of 16 ╮")));
}

TEST(Dashboard, AMissingFigureIsADashWithItsReasonInTheDetail) {
  Bench bench{1, [](Frame& frame) {
                drop_counters(frame.gpus[0].readings, Missing::NoPermission);
                frame.gpus[0].readings.compute_sol_pct = frame.gpus[0].readings.memory_sol_pct =
                    Missing::NoPermission;
              }};
  const Grid grid = bench.draw(80, 24);
  EXPECT_THAT(grid, Contains(testing::ContainsRegex("│   0 +- +- +98% ")));
  EXPECT_THAT(grid, Not(Contains(HasSubstr("peak arithmetic"))));
  bench.dashboard.press("Enter");
  EXPECT_THAT(bench.draw(80, 60), Contains(testing::ContainsRegex("tensor +- no-permission")));
}

TEST(Dashboard, EveryLineOfAScrolledViewCanBeSeen) {
  Bench bench{1};
  bench.dashboard.press("?");
  const Grid whole = bench.draw(80, 200);
  for (const int height : {23, 24}) {
    std::set<std::string> seen;
    for (const auto* key : {"1", "?"}) bench.dashboard.press(key);
    for (int step = 0; step < 12; ++step) {
      seen.insert_range(bench.draw(80, height));
      bench.dashboard.press("PageDown");
    }
    seen.emplace(80, ' ');
    for (const std::string& row : whole) EXPECT_THAT(seen, testing::Contains(row));
  }
}

// Each row must be exactly as wide as the screen, and hold nothing that a terminal acts on.
void expect_clean(const Grid& grid, int width) {
  for (const std::string& row : grid) {
    ASSERT_EQ(display_width(row), static_cast<std::size_t>(width)) << row;
    ASSERT_EQ(printable(row), row);
  }
}

void make_awkward(Frame& frame) {
  const std::string name = "\x1b[2J\xff\xc3 学習 e\u0301\u202e\n" + std::string(300, 'x');
  for (Process& process : frame.processes) process.command = process.user = process.workload = name;
  frame.sources.emplace_back("nvml", false, name);
  if (frame.gpus.size() < 3) return;
  frame.gpus[0].name = name;
  frame.gpus[0].slices.resize(3);
  frame.gpus[1].state = GpuState::Stalled;
  frame.gpus[1].readings = missing_gpu_readings(Missing::Stalled);
  frame.gpus[2].readings = {.busy_pct = 0.0, .memory_used_bytes = 9e13, .memory_total_bytes = 0.0};
}

TEST(Dashboard, SurvivesEverySizeWithAnyNumberOfGpus) {
  for (int gpus = 0; gpus <= 16; ++gpus) {
    Bench bench{gpus, make_awkward};
    bench.data.speed = gpus % 2 == 0 ? std::nullopt : std::optional{1.0};
    // Between them, the GPU counts cover every width and height.
    for (int width = gpus; width <= 200; width += 17) {
      for (const auto* view : {"1", "2", "3", "?"}) {
        bench.dashboard.press(view);
        expect_clean(bench.draw(width, ((width * 7) + gpus) % 45), width);
      }
    }
    bench.dashboard.press("1");
    for (int size = 0; size < 100; ++size) expect_clean(bench.draw(size % 10, size / 10), size % 10);
  }
}

TEST(Dashboard, SurvivesAnyKeysAndClicks) {
  std::mt19937 random{7};  // NOLINT(bugprone-random-generator-seed): the test is to repeat.
  Bench bench{5, make_awkward};
  for (int step = 0; step < 600; ++step) {
    const std::string_view keys = bindings.at(random() % bindings.size()).keys;
    bench.dashboard.press(keys.substr(0, keys.find(' ')));
    const auto width = static_cast<int>(random() % 120);
    expect_clean(bench.draw(width, static_cast<int>(random() % 30)), width);
    bench.dashboard.click(static_cast<int>(random() % 120), static_cast<int>(random() % 30));
  }
}

TEST(Dashboard, ASignalNeedsAYesAndGoesToTheProcessThatWasShown) {
  Bench bench{2};
  const auto press = [&](std::initializer_list<std::string_view> keys) {
    UiCommand last;
    for (const auto key : keys) {
      bench.draw(80, 24);
      last = bench.dashboard.press(key);
    }
    return last;
  };
  EXPECT_EQ(press({"3", "x", "Enter", "y"}).action, Action::None);
  const UiCommand command = press({"/", "1", "1", "0", "0", "Enter", "x", "Down", "Down", "y"});
  EXPECT_EQ(command.action, Action::SendSignal);
  EXPECT_EQ(command.process.pid, 1100);
  EXPECT_EQ(command.signal.name, "KILL");
  bench.data.is_this_machine = false;
  EXPECT_EQ(press({"x", "y"}).action, Action::None);
}

}  // namespace
}  // namespace gpusol::tui
