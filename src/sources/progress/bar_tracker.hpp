#pragma once

#include <string>
#include <vector>

#include "sources/progress/bar_pass.hpp"
#include "sources/progress/step_report.hpp"

namespace gpusol {

/// Tells apart the progress bars of one job, which nest and take turns. Each report names its bar, and the
/// analysis chooses among them once it knows which took the job's time.
class BarTracker {
 public:
  /// `title` is the text before the bar, and `depth` the number of bars that stand above it.
  void read(const BarDraw& draw, std::string_view title, int depth, std::optional<Time> time,
            const StepSink& sink);

  /// Reports what is still held back, and forgets where the bars stood.
  void finish(const StepSink& sink);

  [[nodiscard]] bool has_reported() const { return !bars_.empty(); }

 private:
  /// All the passes that are alike, such as one for each epoch.
  struct Bar {
    std::string name, words;
    Reading total;
    double step_s = 0;
    PauseFilter pauses;
  };

  struct Timed {
    BarInterval interval;
    double step = 0;
    std::optional<Time> time;
  };

  struct OpenPass {
    BarPass timer;
    Reading total;
    int depth = 0;
    std::string words;
    bool interrupts_steps = false;  ///< It is drawn within a bar that has steps of its own.
    bool was_interrupted = false;   ///< Another bar began since its last step.
    std::size_t intervals = 0;
    std::vector<Timed> held;  ///< Until its pace shows which bar it is a pass of.
    std::optional<std::size_t> bar;
  };

  void begin(const BarDraw& draw, int depth);
  void advance(OpenPass& pass, const BarDraw& draw, std::optional<Time> time, const StepSink& sink);
  void report_held(OpenPass& pass, const StepSink& sink);

  std::vector<OpenPass> passes_;  ///< The one drawn last is at the end.
  std::vector<Bar> bars_;
};

}  // namespace gpusol
