#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "agent/settings.hpp"
#include "analysis/fleet/node_state.hpp"
#include "analysis/fleet/recent_means.hpp"
#include "analysis/live/live_analyzer.hpp"
#include "analysis/live/utilization_totals.hpp"
#include "os/net/http_session.hpp"

namespace gpusol {

/// Leaves of each command only its program.
void hide_arguments(Frame& frame);

/// For a frame that is to be judged, since the command that confirms a finding repeats the job's whole
/// command.
inline void hide_job_command(Frame& frame) {
  if (frame.job) frame.job->command = frame.job->shell_command = "";
}

/// Holds the latest finished frames for any number of readers. Each form of a frame is made once, when it is
/// first asked for, and nothing is sent with the lock held.
class FrameBroadcaster {
 public:
  using Text = std::shared_ptr<const std::string>;
  static constexpr std::size_t max_recent = 120;

  /// `settings` must outlive it.
  explicit FrameBroadcaster(const AgentSettings& settings)
      : settings_{&settings}, analyzer_{settings.thresholds} {}

  void publish(std::shared_ptr<const Frame> frame);

  /// For a GPU of the latest frame.
  void resume_idle(const std::string& gpu, Time since);

  /// Of the latest frame. There must be one.
  std::pair<std::vector<Finding>, std::vector<Fault>> findings_and_faults();

  /// Whether there is a frame that is not overdue. The last of a file never is.
  bool is_current();

  /// The clock, or the time of a file's last frame.
  Time now();

  /// The node's name, and the start of its first frame. Both are empty before that.
  std::pair<std::string, std::optional<Time>> node_and_start();

  /// Null before the first frame. The node is down while it is not current.
  SharedNode node_state();

  /// Null unless it is current.
  Text frame_text(bool with_arguments);
  Text metrics_text();

  /// Sends up to `recent` frames of the last minute, and with `follows` every later one, until the reader
  /// goes or falls that far behind. The first has the Xids of the last day too, which may still stand.
  void stream(std::size_t recent, bool follows, bool with_arguments, const Send& send);

 private:
  // These need the lock.
  [[nodiscard]] bool is_current_now() const;
  Text latest_text(bool with_arguments);
  Text assessed_text(const Frame& frame, bool with_arguments);
  Text text_to_stream(std::uint64_t number, bool is_first, bool with_arguments,
                      std::unique_lock<std::mutex> lock);
  [[nodiscard]] std::shared_ptr<const Frame> with_earlier_xids(std::shared_ptr<const Frame> frame) const;

  const AgentSettings* settings_;
  std::mutex mutex_;
  std::condition_variable published_;
  std::deque<std::shared_ptr<const Frame>> recent_;
  std::uint64_t count_ = 0, late_count_ = 0;
  Deadline overdue_at_;
  std::deque<std::pair<Time, Event>> xids_;  ///< The latest, each with the time of its frame.
  LiveAnalyzer analyzer_;
  RecentMeans means_;
  std::optional<Time> start_;
  UtilizationTotals utilization_;
  std::array<Text, 2> frame_texts_;
  Text metrics_text_;
};

}  // namespace gpusol
