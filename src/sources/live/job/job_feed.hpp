#pragma once

#include <map>
#include <mutex>

#include "base/line_buffer.hpp"
#include "os/machine.hpp"
#include "sources/live/job/job_log.hpp"
#include "sources/live/job/recent_figures.hpp"
#include "sources/progress/progress_parser.hpp"

namespace gpusol {

/// The number of ranks and nodes that a launcher or Slurm has put into this process's environment.
JobSize job_size_in_environment();

/// Collects what a job says between two frames: in its output, its log and its messages. One thread
/// may feed it while another takes the frames.
class JobFeed {
 public:
  /// `log_path` may be empty. `size` goes before what the job says of its own.
  JobFeed(ProgressParser parser, const std::string& log_path, JobSize size);

  /// For a job that is already running: learns its settings from the start of its log.
  void catch_up();

  /// `stream` tells standard output from standard error.
  void add_output(std::size_t stream, std::string_view bytes, Time arrival, bool follows_a_loss);

  /// Returns the answer, if the message asks for one.
  std::optional<std::string> add_message(std::string_view message);

  /// Says that a profiler begins or ends. The steps that overlap the time between do not count in the pace.
  void leave_out_steps(bool begins);

  /// Gives the frame the progress and the marks since the last one, and its job the phase.
  void fill(Frame& frame, bool is_last);

  /// Keeps a finished frame's figures, for the job to ask for. `gpus` are the job's.
  void remember(const Frame& frame, std::span<const std::string> gpus);

 private:
  /// One process that uses the Python module.
  struct Sender {
    Time heard_at;
    Reading allocated_bytes, reserved_bytes;
    PauseFilter pauses;
  };

  void add_report(StepReport report, Time time);
  void add_line(std::string_view line, Time arrival);
  void add_steps(std::string_view fields);
  std::optional<JobProgress> take_progress(bool is_last);
  void add_torch_memory(ProgressReadings& readings) const;

  std::mutex mutex_;
  ProgressParser parser_;
  StepSink sink_ = [this](const StepReport& report, std::optional<Time> time) {
    add_report(report, time.value_or(wall_clock_now()));
  };
  JobSize size_;
  Reading batch_told_;
  std::optional<FollowedFile> log_;
  std::array<LineBuffer, 2> streams_;
  std::vector<std::pair<std::string, ProgressSum>> sums_;  ///< By bar, the oldest first.
  std::map<int, Sender> senders_;
  bool module_counts_steps_ = false;  ///< Then the output's figures would count them again.
  std::vector<std::pair<Time, Time>> traced_;
  std::vector<Event> events_;
  std::string phase_;
  RecentFigures recent_;
};

}  // namespace gpusol
