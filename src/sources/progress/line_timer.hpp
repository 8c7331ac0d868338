#pragma once

#include <vector>

#include "sources/progress/step_report.hpp"

namespace gpusol {

/// Times the lines that give no step time themselves, by their dates or their arrival.
///
/// Lines come in heaps when the job buffers its output, or when their dates have whole seconds. Only a heap's
/// last line was printed at the heap's time, so steps are timed from the end of one heap to the end of the
/// next.
class LineTimer {
 public:
  struct Line {
    StepReport report;
    Reading tokens, samples;  ///< For each step.
    Time time;
    bool is_dated = false;
  };

  void add(const Line& line, const StepSink& sink);

  /// Reports the heap that is open, if the time until `now` shows that it is complete.
  void wait_until(Time now, const StepSink& sink);

  /// For a jump in the steps, and for the end. The last heap was flushed whenever the job came to its exit,
  /// so it is timed only if it is one line.
  void finish(const StepSink& sink);

 private:
  struct Heap {
    Line last;
    Time first_at;
    std::size_t lines = 0;
    double steps = 0;
    Reading tokens = 0.0, samples = 0.0;
    Rollup token_rate, sample_rate, latency;
  };

  void close_heap(bool is_timed, const StepSink& sink);

  Heap heap_;
  std::optional<Time> first_end_, last_end_;
  std::vector<std::pair<StepReport, std::optional<Time>>> unproven_;
};

}  // namespace gpusol
