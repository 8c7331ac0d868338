#pragma once

#include <vector>

#include "base/regex.hpp"
#include "base/time_parser.hpp"
#include "os/time_zone.hpp"
#include "sources/progress/bar_tracker.hpp"
#include "sources/progress/line_timer.hpp"

namespace gpusol {

/// Reads a job's progress from the lines that it prints. docs/progress.md lists the formats.
class ProgressParser {
 public:
  /// With a `pattern`, no other format is read. `zone` is for times in the lines.
  static Result<ProgressParser> open(const std::string& pattern, const TimeZone& zone);

  /// `arrival` times the steps of a format that does not.
  void read(std::string_view line, std::optional<Time> arrival, const StepSink& sink);

  /// Reports what needed only the passing of time.
  void wait_until(Time now, const StepSink& sink);

  /// For a jump to a later part of the job's output.
  void forget_position();

  /// Reports what is still held back. The first step is warm-up, and counts only if there was no other.
  void finish(const StepSink& sink);

  /// What the lines so far have said about the whole job.
  [[nodiscard]] const JobSize& job_size() const { return size_; }

  /// The date in a line. `near` settles an hour that comes twice.
  std::optional<Time> time_in(std::string_view line, Time near);

 private:
  enum class Kind : std::uint8_t {
    Steps,    ///< The mean since the last line.
    OneStep,  ///< The latest step alone, which stands for those since the last line.
    TqdmBar,
    RichBar,
    Setting,
    Total
  };
  struct Format {
    Regex pattern;
    Kind kind;
  };

  /// Where the job stood at its last line.
  struct Position {
    Reading step, elapsed_s;
  };

  [[nodiscard]] Reading number(const Regex& match, const char* name) const;
  void read_ranks(std::string_view line);
  void read_total(const Regex& match, const StepSink& sink);
  void read_bar(const Format& format, std::string_view text, int depth, const StepSink& sink);
  void read_steps(const Format& format, std::string_view text, std::optional<Time> arrival,
                  const StepSink& sink);
  StepSink without_warm_up_and_pauses(const StepSink& sink);

  std::vector<Format> formats_;  ///< The richest first.
  std::size_t in_use_ = 0;       ///< Those after it are no longer read.
  Regex stamp_, ranks_;
  TimeParser times_{DateOrder::YearFirst};
  TimeZone zone_;
  Time last_date_;
  bool first_group_is_step_ = false;
  Reading tokens_per_step_;
  JobSize size_;
  std::optional<Position> last_;
  BarTracker bars_;
  LineTimer timer_;
  PauseFilter pauses_;
  std::size_t reports_ = 0;
  std::optional<std::pair<StepReport, std::optional<Time>>> first_;
};

}  // namespace gpusol
