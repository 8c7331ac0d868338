#pragma once

#include <functional>
#include <vector>

#include "base/regex.hpp"
#include "base/time_parser.hpp"
#include "os/time_zone.hpp"
#include "sources/progress/step_report.hpp"

namespace gpusol {

/// Reads a job's progress from the lines that it prints. docs/run.md lists the formats.
class ProgressParser {
 public:
  /// Called with the time in the line, if it has one.
  using Sink = std::function<void(const StepReport&, std::optional<Time>)>;

  /// With a `pattern`, no other format is read. `zone` is for times in the lines.
  static Result<ProgressParser> open(const std::string& pattern, const TimeZone& zone);

  /// `arrival` times the steps of a format that does not.
  void read(std::string_view line, std::optional<Time> arrival, const Sink& sink);

  /// For a jump to a later part of the job's output.
  void forget_position() {
    last_.reset();
    first_.reset();
    bar_can_change_ = true;
  }

  /// The first step is warm-up, and counts only if there was no other.
  void finish(const Sink& sink);

 private:
  enum class Kind : std::uint8_t {
    Steps,    ///< The mean since the last line.
    OneStep,  ///< The latest step alone, which stands for those since the last line.
    Bar,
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
    std::optional<Time> time;
  };

  [[nodiscard]] Reading number(const Regex& match, const char* name) const;
  bool follows_bar(const Regex& match, std::string_view line);
  std::optional<Time> time_in(std::string_view line);
  std::optional<StepReport> advance(const Regex& match, std::optional<Time> time);
  void emit(const StepReport& report, std::optional<Time> time, bool timed_by_arrival, const Sink& sink);

  std::vector<Format> formats_;  ///< The richest first.
  std::size_t in_use_ = 0;       ///< Those after it are no longer read.
  Regex stamp_;
  TimeParser times_{DateOrder::YearFirst};
  TimeZone zone_;
  bool first_group_is_step_ = false;
  Reading tokens_per_step_;
  std::optional<Position> last_;
  Reading bar_total_;
  bool bar_can_change_ = true;
  PauseFilter pauses_;
  std::size_t reports_ = 0;
  std::optional<std::pair<StepReport, std::optional<Time>>> first_;
};

}  // namespace gpusol
