#include "sources/progress/progress_parser.hpp"

#include <fmt/ranges.h>

#include <array>
#include <ranges>
#include <utility>

#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr auto public_groups = std::to_array<std::string_view>(
    {"step", "step_time", "step_ms", "elapsed_ms", "tokens", "samples", "tokens_per_s", "samples_per_s",
     "steps_per_s", "gpu_tokens_per_s", "latency", "latency_ms"});

// Bars that are not the job's work.
constexpr auto side_bars =
    std::to_array<std::string_view>({"loading", "download", "fetching", "map", "filter", "generating",
                                     "tokeniz", "eval", "valid", "sanity", "testing", "capturing"});

}  // namespace

Result<ProgressParser> ProgressParser::open(const std::string& pattern, const TimeZone& zone) {
  ProgressParser parser;
  parser.zone_ = zone;
  const auto add = [&](std::string_view text, Kind kind) {
    return Regex::compile(text).transform(
        [&](Regex compiled) { parser.formats_.emplace_back(std::move(compiled), kind); });
  };
  if (pattern.empty()) {
    for (
        const auto& [text, kind] : std::initializer_list<std::pair<std::string_view, Kind>>{
            // nanoGPT's heading, and the Hugging Face Trainer's last line.
            {R"(tokens per iteration will be: (?<tokens>[\d,]+))", Kind::Setting},
            {R"('train_samples_per_second': '?(?<samples_per_s>[\d.e+-]+)'?, 'train_steps_per_second': '?(?<steps_per_s>[\d.e+-]+))",
             Kind::Total},
            // Megatron, torchtitan, nanoGPT, modded-nanoGPT and tqdm.
            {R"(iteration +(?<step>\d+)/ *\d+ \|.*?per iteration \(ms\): (?<step_ms>[\d.]+)(?:.*?global batch size: +(?<samples>\d+))?)",
             Kind::Steps},
            {R"(step: *(?<step>\d+) +loss:.*? tps: (?<gpu_tokens_per_s>[\d,]+))", Kind::Steps},
            {R"(iter (?<step>\d+): loss [^ ]+, time (?<step_ms>[\d.]+)ms)", Kind::OneStep},
            {R"(step:(?<step>\d+)/\d+ train_time:(?<elapsed_ms>\d+)ms)", Kind::Steps},
            {R"((?<![\d.])(?<step>\d++)(?:/(?<total>\d++)|it|batch|step) \[(?<clock>[\d:]++)(?:<[\d:?]++)?, *+(?:(?<steps_per_s>[\d.]++) ?(?:it|batch|step)s?/s|(?<step_time>[\d.]++)s/ ?(?:it|batch|step)))",
             Kind::Bar}}) {
      if (const auto added = add(text, kind); !added) return error_of(added);
    }
  } else {
    if (const auto added = add(pattern, Kind::Steps); !added) return error_of(added);
    const auto names = parser.formats_.front().pattern.group_names();
    for (const auto& name : names) {
      if (!std::ranges::contains(public_groups, name))
        return failure("a group cannot be named '{}'. Choose from {}", name, fmt::join(public_groups, ", "));
    }
    parser.first_group_is_step_ = names.empty();
  }
  parser.in_use_ = parser.formats_.size() - 1;
  return Regex::compile(R"((\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?))")
      .transform([&](Regex stamp) {
        parser.stamp_ = std::move(stamp);
        return std::move(parser);
      });
}

Reading ProgressParser::number(const Regex& match, const char* name) const {
  std::string digits{first_group_is_step_ && std::string_view{name} == "step" ? match.group(1)
                                                                              : match.group(name)};
  std::erase_if(digits, [](char c) { return c == ',' || c == '_'; });
  const auto value = to_number(digits);
  return value >= 0 ? Reading{value.value_or(0)} : Reading{};
}

std::optional<Time> ProgressParser::time_in(std::string_view line) {
  if (!stamp_.search(line)) return std::nullopt;
  const auto written = times_.parse(stamp_.group(1)).value_or(std::nullopt);
  if (!written || !written->date) return std::nullopt;
  if (written->utc_offset) return written->instant();
  return zone_.to_instant(*written->date + written->of_day, last_ ? last_->time.value_or(Time{}) : Time{});
}

// Evaluation draws a bar of its own, of another length, in the midst of the training's.
bool ProgressParser::follows_bar(const Regex& match, std::string_view line) {
  const std::string title = lower_case(line.substr(0, match.group(0).data() - line.data()));
  if (std::ranges::any_of(side_bars, [&](std::string_view word) { return title.contains(word); }))
    return false;
  const Reading total = number(match, "total");
  if (total != bar_total_ && !bar_can_change_) return false;
  if (total != std::exchange(bar_total_, total)) last_.reset();
  // A bar that was full within ten seconds was some preparation.
  bar_can_change_ = total && number(match, "step") == total && match.group("clock").starts_with("00:0") &&
                    match.group("clock").size() == 5;
  return true;
}

std::optional<StepReport> ProgressParser::advance(const Regex& match, std::optional<Time> time) {
  const auto value = [&](const char* name) { return number(match, name); };
  const Position now{value("step"), value("elapsed_ms").times(1e-3), time};
  const Reading last_step = last_ ? last_->step : Reading{};
  const Reading advanced = now.step - last_step;
  // Several ranks print the same step, and a bar is drawn again. A new epoch starts far back.
  if (advanced && *advanced <= 0 && *now.step * 2 > *last_step) return std::nullopt;
  const auto before = std::exchange(last_, now);

  StepReport report{.step = now.step,
                    .steps = std::max(1.0, advanced.value_or(1)),
                    .latency_s = value("latency").or_else(value("latency_ms").times(1e-3))};
  const Reading rate = value("steps_per_s");
  report.step_time_s =
      value("step_time").or_else(value("step_ms").times(1e-3)).or_else(rate ? 1 / *rate : rate);
  if (!report.step_time_s && before && advanced.value_or(1) > 0) {
    const Reading by_clock = now.time && before->time
                                 ? Reading{std::max(1e-6, Seconds{*now.time - *before->time}.count())}
                                 : Reading{};
    report.step_time_s = (now.elapsed_s - before->elapsed_s).or_else(by_clock).times(1 / report.steps);
  }
  if (report.step_time_s.value_or(1) <= 0) report.step_time_s = {};
  const auto per_second = [&](Reading per_step) {
    return report.step_time_s ? per_step.times(1 / *report.step_time_s) : Reading{};
  };
  report.tokens_per_s = value("tokens_per_s")
                            .or_else(value("gpu_tokens_per_s"))
                            .or_else(per_second(value("tokens").or_else(tokens_per_step_)));
  report.samples_per_s = value("samples_per_s").or_else(per_second(value("samples")));
  if (value("gpu_tokens_per_s")) report.scope = ProgressScope::Gpu;
  return report;
}

void ProgressParser::emit(const StepReport& report, std::optional<Time> time, bool timed_by_arrival,
                          const Sink& sink) {
  const bool has_figures =
      report.step_time_s || report.tokens_per_s || report.samples_per_s || report.latency_s;
  if (has_figures && reports_++ == 0) {
    first_ = {report, time};
    return;
  }
  if (has_figures) first_.reset();
  // Buffered output arrives in heaps, and the waits between them are no pauses.
  sink(timed_by_arrival ? report : pauses_.pass(report), time);
}

void ProgressParser::read(std::string_view line, std::optional<Time> arrival, const Sink& sink) {
  const std::string text = without_styling(line);
  for (std::size_t index = 0; index <= in_use_; ++index) {
    auto& [pattern, kind] = formats_[index];
    if (!pattern.search(text) || (kind == Kind::Bar && !follows_bar(pattern, text))) continue;
    if (kind == Kind::Setting) {
      tokens_per_step_ = number(pattern, "tokens");
    } else if (kind == Kind::Total) {
      sink({.step_time_s = 1 / number(pattern, "steps_per_s").value_or(0),
            .samples_per_s = number(pattern, "samples_per_s")},
           std::nullopt);
    } else {
      if (std::exchange(in_use_, index) != index) {
        last_.reset();
        reports_ = 0;
      }
      const auto time = time_in(text);
      const bool has_own_times =
          time || kind == Kind::Bar ||
          std::ranges::any_of(std::array{"step_time", "step_ms", "elapsed_ms", "steps_per_s"},
                              [&](const char* name) { return bool{number(pattern, name)}; });
      if (auto report = advance(pattern, time ? time : arrival)) {
        report->times_one_step = kind == Kind::OneStep;
        emit(*report, time, !has_own_times, sink);
      }
    }
    return;
  }
}

void ProgressParser::finish(const Sink& sink) {
  if (const auto first = std::exchange(first_, std::nullopt)) sink(first->first, first->second);
}

}  // namespace gpusol
