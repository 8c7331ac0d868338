#include "sources/progress/line_timer.hpp"

#include <utility>

namespace gpusol {
namespace {

// Lines that are closer than this came together. A flow without such gaps is cut into heaps all the same.
constexpr Seconds heap_gap{0.01};
constexpr Seconds longest_heap{0.25};
// A busy machine can deliver one heap in pieces, so heaps count once they span more than such a delay.
constexpr Seconds proving_span{1};

}  // namespace

void LineTimer::close_heap(bool is_timed, const StepSink& sink) {
  const Heap heap = std::exchange(heap_, {});
  if (heap.lines == 0) return;
  const Time end = heap.last.time;
  const auto time = heap.last.is_dated ? std::optional{end} : std::nullopt;
  const Seconds length = is_timed ? Seconds{end - last_end_.value_or(end)} : Seconds{};
  last_end_ = end;
  first_end_ = first_end_.value_or(end);

  StepReport report = heap.last.report;
  report.steps = heap.steps;
  report.tokens_per_s = heap.token_rate.mean();
  report.samples_per_s = heap.sample_rate.mean();
  report.latency_s = heap.latency.mean();
  if (length <= Seconds::zero()) {
    sink(report, time);
    return;
  }
  report.step_time_s = length.count() / heap.steps;
  report.tokens_per_s = report.tokens_per_s.or_else(heap.tokens.times(1 / length.count()));
  report.samples_per_s = report.samples_per_s.or_else(heap.samples.times(1 / length.count()));
  const bool is_proven = (heap.lines == 1 && unproven_.empty()) || end - *first_end_ >= proving_span;
  unproven_.emplace_back(report, time);
  if (!is_proven) return;
  for (const auto& [proven, at] : std::exchange(unproven_, {})) sink(proven, at);
}

void LineTimer::wait_until(Time now, const StepSink& sink) {
  // Whether a heap of several lines is the last shows only later.
  if (heap_.lines == 1 && !heap_.last.is_dated && now - heap_.last.time >= longest_heap)
    close_heap(true, sink);
}

void LineTimer::add(const Line& line, const StepSink& sink) {
  if (line.time < heap_.last.time && heap_.lines > 0) finish(sink);
  if (line.time - heap_.last.time >= heap_gap || line.time - heap_.first_at >= longest_heap)
    close_heap(true, sink);
  if (heap_.lines++ == 0) heap_.first_at = line.time;
  const StepReport& report = line.report;
  heap_.last = line;
  heap_.steps += report.steps;
  heap_.tokens = heap_.tokens + line.tokens.times(report.steps);
  heap_.samples = heap_.samples + line.samples.times(report.steps);
  const auto add_figure = [&](Rollup& rollup, Reading figure) {
    if (figure) rollup.add(*figure, Seconds{report.steps});
  };
  add_figure(heap_.token_rate, report.tokens_per_s);
  add_figure(heap_.sample_rate, report.samples_per_s);
  add_figure(heap_.latency, report.latency_s);
}

void LineTimer::finish(const StepSink& sink) {
  close_heap(heap_.lines == 1, sink);

  for (const auto& [report, time] : unproven_)
    sink({.step = report.step, .latency_s = report.latency_s}, time);
  *this = {};
}

}  // namespace gpusol
