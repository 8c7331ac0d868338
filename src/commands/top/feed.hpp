#pragma once

#include <mutex>
#include <thread>

#include "commands/common/frames.hpp"
#include "commands/top/top_request.hpp"
#include "os/stop.hpp"
#include "os/wakeup.hpp"
#include "views/tui/dashboard.hpp"

namespace gpusol {

/// Gets frames for the screen in threads of its own, so that no source can hold up the keys. They
/// end once a stop is asked for.
class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  /// Notified when there is something new to draw.
  [[nodiscard]] const Wakeup& updates() const { return updates_; }

  /// Nothing changes while `draw` runs.
  void show(const std::function<void(const tui::ScreenData&)>& draw);

  void handle(const tui::UiCommand& command);

  /// What was left out of the source, or why the feed has failed.
  CommandResult<Notices> result();

  /// When the notice on the screen is to go.
  Deadline notice_ends();

 protected:
  // These need the lock.
  void show_notice(std::string notice);
  void set_result(CommandResult<Notices> result);

  std::mutex mutex;
  std::shared_ptr<Timeline> timeline;  ///< Null until it has a snapshot.
  std::string node;

 private:
  // These are called with the lock held.
  virtual void fill_screen_data(tui::ScreenData& data) = 0;
  virtual bool apply(const tui::UiCommand& command) = 0;  ///< False if this feed cannot do that.

  Wakeup updates_;
  CommandResult<Notices> result_;
  std::string notice_;
  Deadline notice_ends_;
};

/// This machine, or a pipe: frames come at their own pace, and only what was kept of them can be seen again.
std::unique_ptr<Feed> open_live_feed(const TopRequest& request, const Log& log);

/// Files, which can be read again from their start, and so be shown at any time and speed.
std::unique_ptr<Feed> open_replay_feed(const TopRequest& request, const Log& log);

/// The files' names, without their folders, or else the remote agents'.
std::string source_name(const SourceOptions& source);

}  // namespace gpusol
