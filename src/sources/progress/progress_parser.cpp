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

// The number of processes, as Megatron, DeepSpeed and NCCL print it, and the rank that torchrun puts first.
constexpr std::string_view ranks_pattern =
    R"((?i)(?<![a-z_])(?:world[ _]size|nranks)[ .:='"]++(?<ranks>\d++)|^\[rank(?<rank>\d++)\])";
constexpr std::string_view date_pattern =
    R"((\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?))";

// "1:02:03" or "02:03".
Reading bar_clock_s(std::string_view text) {
  Reading seconds = text.empty() ? Reading{} : 0.0;
  while (!text.empty()) seconds = seconds.times(60) + to_number(take_until(text, ':')).value_or(0);
  return seconds;
}

// tqdm draws a nested bar on a line of its own, and then moves the cursor up once for each bar above it.
int bar_depth(std::string_view line) {
  constexpr std::string_view up = "\x1b[A";
  int depth = 0;
  for (auto at = line.find(up); at != std::string_view::npos; at = line.find(up, at + 1)) ++depth;
  return depth;
}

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
            {R"((?<![\d.])(?<step>\d++)(?:/(?:(?<total>\d++)|\?)|it|iter|batch|step)s? \[(?<clock>[\d:]++)(?:<[\d:?]++)?, *+(?:(?:(?<steps_per_s>[\d.]++)|\?) ?(?:it|iter|batch|batche|step)s?/s|(?<step_time>[\d.]++)s/ ?(?:it|batch|step)))",
             Kind::TqdmBar},
            // Lightning's bar where rich is installed. A narrow terminal cuts the columns between the two
            // ends.
            {R"((?:━|╸|╺|-) ++(?<step>\d++)/(?:(?<total>\d++)|--) ++(?<clock>\d++:\d\d:\d\d)?.{0,30}?(?<![\d.])(?<steps_per_s>\d++\.\d\d)it/s)",
             Kind::RichBar}}) {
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
  auto stamp = Regex::compile(date_pattern);
  auto ranks = Regex::compile(ranks_pattern);
  if (!stamp || !ranks) return error_of(stamp ? ranks : stamp);
  parser.stamp_ = std::move(*stamp);
  parser.ranks_ = std::move(*ranks);
  return parser;
}

Reading ProgressParser::number(const Regex& match, const char* name) const {
  std::string digits{first_group_is_step_ && std::string_view{name} == "step" ? match.group(1)
                                                                              : match.group(name)};
  std::erase_if(digits, [](char c) { return c == ',' || c == '_'; });
  const auto value = to_number(digits);
  return value >= 0 ? Reading{value.value_or(0)} : Reading{};
}

std::optional<Time> ProgressParser::time_in(std::string_view line, Time near) {
  if (!stamp_.search(line)) return std::nullopt;
  const auto written = times_.parse(stamp_.group(1)).value_or(std::nullopt);
  if (!written || !written->date) return std::nullopt;
  if (written->utc_offset) return written->instant();
  return zone_.to_instant(*written->date + written->of_day, near);
}

void ProgressParser::read_ranks(std::string_view line) {
  if (!ranks_.search(line)) return;
  const Reading ranks = number(ranks_, "ranks").or_else(number(ranks_, "rank") + 1.0);
  if (ranks.value_or(0) > size_.ranks.value_or(0)) size_.ranks = ranks;
}

// The Trainer's rates count start-up and evaluation, so a bar knows the pace better. Their quotient is the
// batch.
void ProgressParser::read_total(const Regex& match, const StepSink& sink) {
  const double step_time_s = 1 / number(match, "steps_per_s").value_or(0);
  size_.samples_per_step = number(match, "samples_per_s").times(step_time_s);
  bars_.finish(sink);
  if (!bars_.has_reported()) sink({.step_time_s = step_time_s}, std::nullopt);
}

void ProgressParser::read_bar(const Format& format, std::string_view text, int depth, const StepSink& sink) {
  const Regex& match = format.pattern;
  BarDraw draw{.step = number(match, "step").value_or(0),
               .total = number(match, "total"),
               .clock_s = bar_clock_s(match.group("clock")),
               .step_s = number(match, "step_time").or_else(1 / number(match, "steps_per_s").value_or(0)),
               .is_tqdm = format.kind == Kind::TqdmBar};
  if (draw.step_s == 0.0) draw.step_s = {};
  // rich has no other unit for slow steps, where two decimals leave little of the rate.
  if (!draw.is_tqdm && draw.step_s.value_or(0) > 5 && draw.step > 0)
    draw.step_s = draw.clock_s.times(1 / draw.step).or_else(draw.step_s);
  const auto before = text.substr(0, match.group(0).data() - text.data());
  const auto time = time_in(before, last_date_);
  last_date_ = time.value_or(last_date_);
  auto title = before.substr(0, before.find("%|"));
  if (time) title.remove_prefix(std::min(title.size(), title.find(stamp_.group(1)) + stamp_.group(1).size()));
  bars_.read(draw, title, depth, time, sink);
}

StepSink ProgressParser::without_warm_up_and_pauses(const StepSink& sink) {
  return [this, &sink](const StepReport& report, std::optional<Time> time) {
    const bool has_figures =
        report.step_time_s || report.tokens_per_s || report.samples_per_s || report.latency_s;
    if (has_figures && reports_++ == 0) {
      first_ = {report, time};
      return;
    }
    if (has_figures) first_.reset();
    sink(pauses_.pass(report), time);
  };
}

void ProgressParser::read_steps(const Format& format, std::string_view text, std::optional<Time> arrival,
                                const StepSink& sink) {
  const auto value = [&](const char* name) { return number(format.pattern, name); };
  const Position now{value("step"), value("elapsed_ms").times(1e-3)};
  const Reading last_step = last_ ? last_->step : Reading{};
  const Reading advanced = now.step - last_step;
  const bool went_back = advanced.value_or(1) <= 0;
  // Several ranks print the same step. A new epoch starts far back.
  if (went_back && *now.step * 2 > *last_step) return;
  const auto before = std::exchange(last_, now);

  StepReport report{.step = now.step,
                    .steps = std::max(1.0, advanced.value_or(1)),
                    .tokens_per_s = value("tokens_per_s").or_else(value("gpu_tokens_per_s")),
                    .samples_per_s = value("samples_per_s"),
                    .latency_s = value("latency").or_else(value("latency_ms").times(1e-3)),
                    .scope = value("gpu_tokens_per_s") ? ProgressScope::Gpu : ProgressScope::Job,
                    .times_one_step = format.kind == Kind::OneStep};
  const Reading rate = value("steps_per_s");
  Reading step_time_s =
      value("step_time").or_else(value("step_ms").times(1e-3)).or_else(rate ? 1 / *rate : rate);
  const Reading tokens = value("tokens").or_else(tokens_per_step_);
  const auto date = time_in(text, last_date_);
  last_date_ = date.value_or(last_date_);
  const StepSink emit = without_warm_up_and_pauses(sink);

  if (const auto time = date ? date : arrival; time && !step_time_s && !now.elapsed_s) {
    if (went_back) timer_.finish(emit);
    timer_.add({report, tokens, value("samples"), *time, date.has_value()}, emit);
    return;
  }
  if (before && !went_back)
    step_time_s = step_time_s.or_else((now.elapsed_s - before->elapsed_s).times(1 / report.steps));
  if (step_time_s.value_or(0) > 0) {
    report.step_time_s = step_time_s;
    report.tokens_per_s = report.tokens_per_s.or_else(tokens.times(1 / *step_time_s));
    report.samples_per_s = report.samples_per_s.or_else(value("samples").times(1 / *step_time_s));
  }
  emit(report, date);
}

void ProgressParser::read(std::string_view line, std::optional<Time> arrival, const StepSink& sink) {
  const std::string text = without_styling(line);
  read_ranks(text);
  for (std::size_t index = 0; index <= in_use_; ++index) {
    Format& format = formats_[index];
    if (!format.pattern.search(text)) continue;
    if (format.kind == Kind::Setting) {
      tokens_per_step_ = number(format.pattern, "tokens");
    } else if (format.kind == Kind::Total) {
      read_total(format.pattern, sink);
    } else if (format.kind == Kind::TqdmBar || format.kind == Kind::RichBar) {
      read_bar(format, text, bar_depth(line), sink);
    } else {
      if (std::exchange(in_use_, index) != index) {
        forget_position();
        reports_ = 0;
      }
      read_steps(format, text, arrival, sink);
    }
    return;
  }
}

void ProgressParser::wait_until(Time now, const StepSink& sink) {
  timer_.wait_until(now, without_warm_up_and_pauses(sink));
}

void ProgressParser::forget_position() {
  last_.reset();
  first_.reset();
  timer_ = {};
  bars_ = {};
}

void ProgressParser::finish(const StepSink& sink) {
  bars_.finish(sink);
  timer_.finish(without_warm_up_and_pauses(sink));
  if (const auto first = std::exchange(first_, std::nullopt)) sink(first->first, first->second);
}

}  // namespace gpusol
