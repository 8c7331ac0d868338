#pragma once

#include <map>
#include <mutex>

#include "sources/live/job/job_log.hpp"

namespace gpusol {

/// Collects what a job says between two frames: in its output, its log and its messages. One thread
/// may feed it while another takes the frames.
class JobFeed {
 public:
  /// `log_path` may be empty.
  JobFeed(ProgressParser parser, const std::string& log_path);

  /// For a job that is already running: learns its settings from the start of its log.
  void catch_up();

  /// `stream` tells standard output from standard error.
  void add_output(std::size_t stream, std::string_view bytes, bool follows_a_loss);

  void add_message(std::string_view message);

  /// Gives the frame the progress and the marks since the last one, and its job the phase.
  void fill(Frame& frame, bool is_last);

 private:
  /// One process that uses the Python module.
  struct Sender {
    Time heard_at;
    Reading allocated_bytes, reserved_bytes;
    PauseFilter pauses;
  };

  void add_line(std::string_view line);
  void add_steps(std::string_view fields);
  void add_torch_memory(Frame& frame) const;

  std::mutex mutex_;
  ProgressParser parser_;
  std::optional<FollowedFile> log_;
  std::array<LineBuffer, 2> streams_;
  ProgressSum sum_;
  std::map<int, Sender> senders_;
  bool module_counts_steps_ = false;  ///< Then the output's figures would count them again.
  std::vector<Event> events_;
  std::string phase_;
};

}  // namespace gpusol
