#include "analysis/series/job_series.hpp"

#include <utility>

#include "analysis/series/stages.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_pace_cells = 2048;

}  // namespace

void ProgressSeries::add(std::optional<Time> time, const JobProgress& progress) {
  const ProgressReadings& r = progress.readings;
  const Seconds of_steps{r.steps.value_or(1) * r.step_time_s.value_or(0)};
  scope = r.tokens_per_s || r.samples_per_s ? progress.scope : scope;
  bar = progress.bar;
  latest = r;
  last_step = r.step.or_else(last_step);
  paused += Seconds{r.pause_s.value_or(0)};
  if (r.step_time_s) {
    steps += r.steps.value_or(1);
    step_time += of_steps;
  }
  // A rate without a step time counts as one second.
  Sample<signal::PaceCount> sample{
      time.value_or(Time{}), of_steps > Seconds::zero() ? std::min(of_steps, Seconds{1e7}) : Seconds{1}};
  sample.set(signal::StepTime, r.step_time_s);
  sample.set(signal::TokenRate, r.tokens_per_s);
  sample.set(signal::SampleRate, r.samples_per_s);
  sample.set(signal::Latency, r.latency_s);
  sample.set(signal::TorchAllocated, r.allocated_bytes);
  sample.set(signal::TorchReserved, r.reserved_bytes);
  stats.add(sample);
  if (!time) return;
  // Output that was buffered arrives in a heap, and cannot stand for time that other reports cover.
  if (!downsampled.cells().empty())
    sample.span.from =
        std::min(std::max(downsampled.span().to, sample.span.from), sample.span.to - Time::duration{1});
  downsampled.add(sample, max_pace_cells);
}

void MarkLog::run_until(Time time) {
  if (time <= reached_) return;
  MarkedPhase& phase = phases_[current_];
  phase.length += time - reached_;
  if (std::exchange(has_begun_, false) && ++phase.count <= StageTotals::max_spans)
    phase.spans.emplace_back(reached_, time);
  if (phase.count <= StageTotals::max_spans) phase.spans.back().to = time;
  reached_ = time;
}

void MarkLog::begin(const std::string& name) {
  const bool has_room =
      phases_.size() < max_names || std::ranges::contains(phases_, name, &MarkedPhase::name);
  const std::string kept = has_room ? name : "other";
  const auto index =
      static_cast<std::size_t>(std::ranges::find(phases_, kept, &MarkedPhase::name) - phases_.begin());
  if (index == phases_.size()) phases_.emplace_back(kept);
  has_begun_ = std::exchange(current_, index) != index || has_begun_;
}

void MarkLog::add(const Frame& frame) {
  const bool has_mark = std::ranges::contains(frame.events, "mark", &Event::type);
  if (phases_.empty()) {
    reached_ = frame.time - to_duration(frame.interval);
    begin(frame.job && !has_mark ? frame.job->phase : "");
  }
  if (has_mark && !leader_) leader_ = frame.node;
  if (leader_ && leader_ != frame.node) return;
  // The time between two runs in one recording belongs to no phase.
  if (const Time start = frame.time - to_duration(frame.interval);
      start - reached_ > std::chrono::seconds{1}) {
    reached_ = start;
    has_begun_ = true;
    if (frame.job && !has_mark) begin(frame.job->phase);
  }
  for (const auto& event : frame.events) {
    if (event.type != "mark") continue;
    run_until(std::min(event.time, frame.time));
    begin(event.name);
  }
  run_until(frame.time);
}

std::vector<MarkedPhase> MarkLog::phases() const {
  if (std::ranges::all_of(phases_, &std::string::empty, &MarkedPhase::name)) return {};
  auto used = phases_;
  std::erase_if(used, [](const MarkedPhase& phase) { return phase.name.empty() && phase.count == 0; });
  return used;
}

}  // namespace gpusol
