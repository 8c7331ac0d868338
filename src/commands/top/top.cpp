#include <unistd.h>

#include "commands/commands.hpp"
#include "commands/top/feed.hpp"
#include "os/term/keyboard.hpp"
#include "os/term/terminal.hpp"
#include "views/tui/display.hpp"

namespace gpusol {
namespace {

using tui::Action;

// A pipe can bring thousands of frames a second.
constexpr std::chrono::milliseconds shortest_picture{40};

class Session {
 public:
  Session(const Request& request, Terminal& terminal, Feed& feed)
      : terminal_{&terminal},
        feed_{&feed},
        keyboard_{terminal.keys()},
        display_{request.screen.appearance},
        dashboard_{request.screen.appearance, request.logs.zone.formatter()} {}

  /// Until the user quits, the feed fails or the terminal goes away.
  void run() {
    const int news = feed_->news().fd();
    while (!stop_requested() && feed_->outcome() && draw()) {
      auto ready = wait_for_any({terminal_->signals(), terminal_->keys(), news}, feed_->notice_ends());
      if (ready == news && steady_now() < drawn_at_ + shortest_picture)
        ready = wait_for_any({terminal_->signals(), terminal_->keys()}, drawn_at_ + shortest_picture);
      feed_->news().reset();
      if (ready == terminal_->keys() && !follow_keys()) return;
      if (ready == terminal_->signals()) {
        terminal_->follow_signal();
        display_.forget();
      }
    }
  }

 private:
  // False when it has no cell to draw on.
  bool compose() {
    const auto [width, height] = Terminal::size();
    if (width == 0 || height == 0) return false;
    feed_->show([&](const tui::ScreenData& data) { dashboard_.draw(display_.blank(width, height), data); });
    return true;
  }

  bool draw() {
    drawn_at_ = steady_now();
    return !compose() || write_all(STDOUT_FILENO, display_.changes());
  }

  bool follow_keys() {
    const auto presses = keyboard_.read();
    if (!presses) return false;
    for (const KeyPress& press : *presses) {
      // Each key acts on what the one before it would have shown.
      if (&press != &presses->front()) compose();
      const tui::UiCommand command =
          press.name == "Click" ? dashboard_.click(press.x, press.y) : dashboard_.press(press.name);
      if (command.action == Action::Quit) return false;
      if (command.action == Action::Redraw) display_.forget();
      feed_->handle(command);
    }
    return true;
  }

  Terminal* terminal_;
  Feed* feed_;
  Keyboard keyboard_;
  tui::Display display_;
  tui::Dashboard dashboard_;
  Deadline drawn_at_;
};

}  // namespace

CommandResult<> run_top(const Request& request, const Log& log) {
  catch_stop_signals();
  auto terminal = with_exit_code(ExitCode::BadInput, Terminal::take());
  if (!terminal) return std::unexpected{terminal.error()};
  const bool can_reread = !request.is_open_ended() && std::ranges::all_of(request.files, is_regular_file);
  const auto feed = can_reread ? replay(request, log) : follow(request, log);
  Session{request, **terminal, *feed}.run();

  const auto notices = feed->outcome();
  terminal->reset();
  demand_stop();
  return notices.transform([&](const Notices& left_out) { log.write(left_out); });
}

}  // namespace gpusol
