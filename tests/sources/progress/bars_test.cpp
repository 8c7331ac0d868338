#include <gtest/gtest.h>

#include <random>

#include "pace_in.hpp"

namespace gpusol {
namespace {

/// Draws what tqdm draws for steps whose true times are given to it.
class SimulatedBar {
 public:
  struct Style {
    std::string title;
    int depth = 0;
    bool shows_mean = false;  ///< As in Lightning.
  };

  SimulatedBar(std::string& output, int total, Style style)
      : output_{&output}, total_{total}, style_{std::move(style)} {
    draw(0, style_.depth);
  }

  void step(double seconds) {
    age_s_ += seconds;
    ++step_;
    if (age_s_ - drawn_s_ < 0.1) return;
    smoothed_steps_ += 0.3 * (step_ - std::exchange(drawn_step_, step_) - smoothed_steps_);
    smoothed_s_ += 0.3 * (age_s_ - std::exchange(drawn_s_, age_s_) - smoothed_s_);
    draw(style_.shows_mean ? step_ / age_s_ : smoothed_steps_ / smoothed_s_, style_.depth);
  }

  /// A bar that stays on the screen is drawn once more, on the top line.
  void close() { draw(step_ / age_s_, 0); }

 private:
  void draw(double rate, int depth) {
    std::string pace = rate >= 1 ? fmt::format("{:5.2f}it/s", rate) : fmt::format("{:5.2f}s/it", 1 / rate);
    if (rate == 0) pace = "?it/s";
    const auto whole_s = static_cast<int>(age_s_);
    *output_ += fmt::format("{}\r{} 50%|█▌ | {}/{} [{:02}:{:02}<00:09, {}]", std::string(depth, '\n'),
                            style_.title, step_, total_, whole_s / 60, whole_s % 60, pace);
    for (int up = 0; up < depth; ++up) *output_ += "\x1b[A";
  }

  std::string* output_;
  int total_, step_ = 0, drawn_step_ = 0;
  Style style_;
  double age_s_ = 0, drawn_s_ = 0, smoothed_steps_ = 0, smoothed_s_ = 0;
};

double draw_pass(std::string& output, int steps, double step_s, const SimulatedBar::Style& style = {}) {
  SimulatedBar bar{output, steps, style};
  for (int step = 0; step < steps; ++step) bar.step(step_s);
  bar.close();
  return steps * step_s;
}

std::map<std::string, JobProgress> paces_of_bars(const std::string& output) {
  PaceReader reader;
  reader.read(output);
  return reader.finish();
}

/// In whole milliseconds, by the bar's name.
std::map<std::string, long> bar_steps_ms(const std::string& output) {
  std::map<std::string, long> times;
  for (const auto& [bar, progress] : paces_of_bars(output))
    times[bar] = std::lround(1000 * progress.readings.step_time_s.value_or(0));
  return times;
}

using BarTimes = std::map<std::string, long>;

TEST(Bars, GiveTheTrueMeanOfUnevenStepsAfterASlowFirstOne) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random{seed};
    const auto between = [&](double low, double high) {
      return std::uniform_real_distribution{low, high}(random);
    };
    const double usual_s = 0.005 * std::pow(2000, between(0, 1));
    const int steps = std::max(40, static_cast<int>(10 / usual_s));
    std::string output;
    SimulatedBar bar{output, steps + 1, {.shows_mean = seed % 3 == 0}};
    bar.step(usual_s + between(0.1, 20));
    double true_s = 0;
    for (int step = 0; step < steps; ++step) {
      const double seconds = usual_s * between(0.6, 1.4);
      true_s += seconds;
      bar.step(seconds);
    }
    bar.close();
    const auto paces = paces_of_bars(output);
    ASSERT_EQ(paces.size(), 1) << "seed " << seed;
    EXPECT_NEAR(*paces.begin()->second.readings.step_time_s / (true_s / steps), 1, 0.02)
        << "seed " << seed << ", steps of " << usual_s << " s";
  }
}

TEST(Bars, AnEpochBarAroundAStepBarHasNoSteps) {
  for (const int steps : {20, 3}) {
    std::string output;
    SimulatedBar epochs{output, 3, {}};
    for (int epoch = 0; epoch < 3; ++epoch) epochs.step(draw_pass(output, steps, 0.125, {.depth = 1}));
    epochs.close();
    EXPECT_EQ(bar_steps_ms(output), (BarTimes{{"bar 1", 125}})) << steps;
  }
}

TEST(Bars, AnEpochBarIsNoStepBarWhereTheStepBarIsTooQuickToBeDrawn) {
  std::string output;
  SimulatedBar epochs{output, 60, {}};
  for (int epoch = 0; epoch < 60; ++epoch) {
    const SimulatedBar steps{output, 5, {.depth = 1}};
    epochs.step(0.05);
  }
  EXPECT_EQ(pace_in(output), "nothing");
}

TEST(Bars, WithoutTitlesAreToldApartByTheirLengthOrTheirPace) {
  for (const int validation_steps : {10, 20}) {
    std::string output;
    for (int epoch = 0; epoch < 3; ++epoch) {
      draw_pass(output, 20, 0.151);
      draw_pass(output, validation_steps, 0.051);
    }
    EXPECT_EQ(bar_steps_ms(output), (BarTimes{{"bar 1", 151}, {"bar 2", 51}})) << validation_steps;
  }
}

TEST(Bars, OfLoadingAndValidationAreLeftOutByTheirTitles) {
  std::string output;
  draw_pass(output, 4, 5, {.title = "Loading checkpoint shards:"});
  draw_pass(output, 50, 0.2, {.title = "Generating train split:"});
  for (int epoch = 0; epoch < 2; ++epoch) {
    draw_pass(output, 20 + epoch, 0.25, {.title = fmt::format("Train epoch {}, val_loss=2:", epoch)});
    draw_pass(output, 20, 0.5, {.title = fmt::format("Epoch {} [val]:", epoch)});
  }
  EXPECT_EQ(bar_steps_ms(output), (BarTimes{{"training", 250}}));
}

TEST(Bars, AnEvaluationInTheMidstOfTrainingIsAPauseHoweverLong) {
  std::string output;
  SimulatedBar bar{output, 40, {}};
  for (int step = 0; step < 40; ++step) {
    double evaluation_s = 0;
    if (step > 0 && step % 10 == 0) {
      SimulatedBar evaluation{output, 30, {.depth = 1}};
      for (int batch = 0; batch < 30; ++batch, evaluation_s += 0.3) evaluation.step(0.3);
    }
    bar.step(0.2 + evaluation_s);
  }
  const auto paces = paces_of_bars(output);
  ASSERT_EQ(paces.size(), 1);
  EXPECT_NEAR(*paces.begin()->second.readings.step_time_s, 0.2, 0.01);
  EXPECT_NEAR(*paces.begin()->second.readings.pause_s, 3 * 9.2, 0.5);
}

TEST(Bars, ThatSeveralRanksDrawCountOnce) {
  std::string output;
  SimulatedBar first{output, 50, {}};
  SimulatedBar second{output, 50, {}};
  for (int step = 0; step < 50; ++step) {
    first.step(0.25);
    second.step(0.25);
  }
  EXPECT_EQ(pace_in(output), "0.25 s a step");
  EXPECT_EQ(paces_of_bars(output).begin()->second.readings.steps, 49.0);
}

TEST(Bars, OfRichAreReadFromEachDrawingOrFromTheOnlyOne) {
  const auto line = [](std::string_view title, int step, double rate) {
    return fmt::format(
        "\r\x1b[2K{} \x1b[35m━━╺━\x1b[0m {}/25 \x1b[2m0:00:{:02} • 0:00:01\x1b[0m {:.2f}it/s loss: 0.1\n",
        title, step, static_cast<int>(4 + (step / 8.0)), step > 1 ? rate : 0);
  };
  EXPECT_EQ(pace_in(line("Epoch 1/1", 25, 8)), "0.125 s a step");
  std::string output;
  for (int step = 0; step <= 25; ++step) output += line("Epoch 0/0", step, 8);
  for (int step = 0; step <= 25; ++step) output += line("Epoch 0/0", 25, 8) + line("Validation", step, 40);
  EXPECT_EQ(pace_in(output), "0.125 s a step");
}

TEST(Bars, TheTrainersLastLineGivesTheBatchAndThePaceOnlyWithoutABar) {
  const std::string total =
      "{'train_runtime': '20', 'train_samples_per_second': '64', 'train_steps_per_second': '2'}\n";
  std::string output;
  draw_pass(output, 40, 0.25);
  PaceReader reader;
  reader.read(output + '\n' + total);
  EXPECT_EQ(describe_paces(reader.finish()), "0.25 s a step");
  EXPECT_EQ(reader.job_size().samples_per_step, 32.0);
  EXPECT_EQ(pace_in(total), "0.5 s a step");
}

}  // namespace
}  // namespace gpusol
