#include "sources/progress/bar_tracker.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>
#include <utility>

#include "base/statistics.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_bars = 32;
constexpr std::size_t intervals_to_name = 5;

// How the titles of bars begin that are not the job's work.
constexpr auto side_titles =
    std::to_array<std::string_view>({"load", "download", "fetch", "map", "filter", "generating", "tokeniz",
                                     "eval", "val", "sanity", "test", "captur", "writing", "saving"});

// A title without what changes in it: "Epoch 3, loss=2.1" gives "epoch".
std::string words_of_title(std::string_view title) {
  constexpr std::size_t longest = 40;
  std::string words;
  for (auto word = take_word(title); !word.empty() && words.size() < longest; word = take_word(title)) {
    if (word.contains('=') || word.contains('_')) continue;
    take_while(word, [](char c) { return !is_letter(c); });
    const auto letters = take_while(word, is_letter).substr(0, longest);
    if (!letters.empty()) words.append(words.empty() ? "" : " ").append(lower_case(letters));
  }
  return words;
}

enum class BarRole : std::uint8_t { Unknown, Training, Side };

// The first word that says either decides, as in "Generating train split".
BarRole role_of_title(std::string_view words) {
  for (auto word = take_word(words); !word.empty(); word = take_word(words)) {
    if (word.starts_with("train")) return BarRole::Training;
    if (std::ranges::any_of(side_titles, [&](std::string_view start) { return word.starts_with(start); }))
      return BarRole::Side;
  }
  return BarRole::Unknown;
}

bool is_within_factor(double left, double right, double factor) {
  return left <= right * factor && right <= left * factor;
}

}  // namespace

void BarTracker::begin(const BarDraw& draw, int depth) {
  const auto latest_first = passes_ | std::views::reverse;
  const auto outer = std::ranges::find_if(latest_first, [&](const OpenPass& other) {
    return other.depth < depth && other.total != other.timer.step();
  });
  const bool interrupts_steps = outer != latest_first.end() && outer->intervals >= 2;
  for (OpenPass& other : passes_) other.was_interrupted = true;
  if (passes_.size() == max_bars) passes_.erase(passes_.begin());
  passes_.push_back(
      {.timer = BarPass{draw}, .total = draw.total, .depth = depth, .interrupts_steps = interrupts_steps});
}

void BarTracker::report_held(OpenPass& pass, const StepSink& sink) {
  auto held = std::exchange(pass.held, {});
  if (held.empty()) return;
  if (!pass.bar) {
    const double step_s =
        median(held | std::views::transform([](const Timed& timed) { return timed.interval.step_s(); }) |
               std::ranges::to<std::vector>());
    const bool trains = role_of_title(pass.words) == BarRole::Training;
    // Epochs differ a little in length. Without titles, only the pace tells apart bars of one length.
    const auto same = std::ranges::find_if(bars_, [&](const Bar& bar) {
      if (trains) return bar.name == training_bar;
      return bar.words == pass.words &&
             is_within_factor(bar.total.value_or(0), pass.total.value_or(0), 1.1) &&
             (!pass.words.empty() || is_within_factor(bar.step_s, step_s, 1.6));
    });
    const auto index = static_cast<std::size_t>(same - bars_.begin());
    if (index == max_bars) return;
    pass.bar = index;
    if (index == bars_.size()) {
      const std::string name = fmt::format("{} {}", pass.words.empty() ? "bar" : pass.words, index + 1);
      bars_.emplace_back(trains ? std::string{training_bar} : name, pass.words, pass.total, step_s);
      if (held.size() > 1) held.erase(held.begin());  // The first step is warm-up.
    }
  }
  Bar& bar = bars_[*pass.bar];
  for (const auto& [interval, step, time] : held) {
    sink(bar.pauses.pass(
             {.step = step, .steps = interval.steps, .step_time_s = interval.step_s(), .bar = bar.name}),
         time);
  }
}

void BarTracker::advance(OpenPass& pass, const BarDraw& draw, std::optional<Time> time,
                         const StepSink& sink) {
  const bool was_interrupted = std::exchange(pass.was_interrupted, false);
  const auto interval = pass.timer.advance(draw, was_interrupted);
  const BarRole role = role_of_title(pass.words);
  if (!interval || role == BarRole::Side || (pass.interrupts_steps && role != BarRole::Training)) return;
  // An interval with another bar in it is no step: it is an epoch, or it holds an evaluation.
  if (was_interrupted) {
    report_held(pass, sink);
    if (pass.bar)
      sink({.step = draw.step, .pause = Seconds{interval->seconds}, .bar = bars_[*pass.bar].name}, time);
    return;
  }
  ++pass.intervals;
  pass.held.emplace_back(*interval, draw.step, time);
  const bool is_slow = pass.held.size() > 1 && interval->seconds > 2;
  if (pass.bar || pass.held.size() == intervals_to_name || is_slow || draw.total == draw.step)
    report_held(pass, sink);
}

void BarTracker::read(const BarDraw& draw, std::string_view title, int depth, std::optional<Time> time,
                      const StepSink& sink) {
  std::string words = words_of_title(title);
  const auto is_side = [](std::string_view text) { return role_of_title(text) == BarRole::Side; };
  auto open = std::ranges::find_if(passes_, [&](const OpenPass& pass) {
    return pass.total == draw.total && pass.depth == depth && is_side(pass.words) == is_side(words);
  });
  // Several ranks draw the same bar, one a little behind the other. A new pass starts far back.
  if (open != passes_.end() && draw.step * 2 <= open->timer.step() && draw.step < open->timer.step()) {
    report_held(*open, sink);
    passes_.erase(open);
    open = passes_.end();
  }
  if (open == passes_.end()) {
    // Where output is no terminal, rich draws only the last state of a bar. So do some viewers of logs.
    const bool is_only_drawing = draw.step_s && !has_reported() &&
                                 (!draw.is_tqdm || draw.total == draw.step) &&
                                 std::ranges::all_of(passes_, is_side, &OpenPass::words);
    begin(is_only_drawing ? BarDraw{.total = draw.total, .is_tqdm = false} : draw, depth);
  } else {
    std::rotate(open, open + 1, passes_.end());
    // A pass of under a tenth of a second is drawn only at its start, so the next one begins where it stood.
    for (OpenPass& other : passes_) other.was_interrupted |= draw.step == 0 && other.depth < depth;
  }
  OpenPass& pass = passes_.back();
  pass.words = std::move(words);
  if (draw.step > pass.timer.step()) advance(pass, draw, time, sink);
}

void BarTracker::finish(const StepSink& sink) {
  for (OpenPass& pass : passes_) report_held(pass, sink);
  passes_.clear();
}

}  // namespace gpusol
