#include <unistd.h>

#include "commands/command_list.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/top/feed.hpp"
#include "os/machine.hpp"
#include "os/term/keyboard.hpp"
#include "os/term/terminal.hpp"
#include "sources/source_log.hpp"
#include "views/tui/display.hpp"

namespace gpusol {
namespace {

constexpr auto top_options = std::to_array<Option>({
    setting("theme", "NAME",
            "The colours: dark (default), light or high-contrast. NO_COLOR=1 turns them off"),
    setting("ascii", "", "Draw with ASCII characters only"),
    {"record", "FILE", "Also add the readings to this recording, which can be replayed later"},
    {"speed", "N", "Replay a file N times as fast as it happened"},
});

Result<double> parse_speed(std::string_view text) {
  const auto times = parse_positive(text);
  if (!times) return error_of(times);
  return std::clamp(*times, 0.01, 1e6);
}

TopRequest read_top_request(OptionReader& options, const SharedOptions& shared) {
  using tui::ThemeName;
  TopRequest request{
      .source = shared.source, .thresholds = shared.analysis.thresholds, .recording = options.text("record")};
  SourceOptions& source = request.source;
  if (options.has("record") && !source.files.empty())
    options.reject("--record is for this machine. `gpusol stream --output` converts a file");
  if (options.has("speed") && source.files.empty())
    options.reject("--speed is for files. Name a log or a recording to replay");
  source.live.hurries_first_frame = true;
  if (AgentOptions& agent = source.live.agent; agent.use == AgentOptions::Use::Frames && agent.follows) {
    agent.request = "/api/v1/live?recent=120";
    agent.awaits_remotes = true;
  }
  if (source.prometheus) {
    if (options.has("record")) options.reject("--record is for this machine or an agent. Leave it out");
    source.prometheus->follows = !source.selection.to;
  }
  request.appearance.colour = variable("NO_COLOR").empty();
  options.read_choice(
      "theme",
      {{"dark", ThemeName::Dark}, {"light", ThemeName::Light}, {"high-contrast", ThemeName::HighContrast}},
      request.appearance.theme);
  request.appearance.ascii = options.read_switch("ascii");
  options.read("speed", parse_speed, request.speed);
  return request;
}

using tui::Action;

// A pipe can bring thousands of frames a second.
constexpr std::chrono::milliseconds min_redraw_interval{40};

class TopScreen {
 public:
  TopScreen(const TopRequest& request, Terminal& terminal, Feed& feed)
      : terminal_{&terminal},
        feed_{&feed},
        keyboard_{terminal.keys()},
        display_{request.appearance},
        dashboard_{request.source.logs.zone.formatter()} {}

  /// Until the user quits, the feed fails or the terminal goes away.
  void run() {
    const int updates = feed_->updates().fd();
    while (!stop_requested() && feed_->result() && draw()) {
      auto ready = wait_for_any({terminal_->signals(), terminal_->keys(), updates}, feed_->notice_ends());
      if (ready == updates && steady_now() < drawn_at_ + min_redraw_interval)
        ready = wait_for_any({terminal_->signals(), terminal_->keys()}, drawn_at_ + min_redraw_interval);
      feed_->updates().reset();
      if (ready == terminal_->keys() && !handle_keys()) return;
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

  bool handle_keys() {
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

CommandResult<> run_top(const TopRequest& request, const Log& log) {
  catch_stop_signals();
  auto terminal = Terminal::take();
  if (!terminal) return error_of(ExitCode::BadInput, terminal);
  const bool can_reread =
      !request.source.is_open_ended() && std::ranges::all_of(request.source.files, is_regular_file);
  const auto feed = can_reread ? open_replay_feed(request, log) : open_live_feed(request, log);
  TopScreen{request, **terminal, *feed}.run();

  const auto notices = feed->result();
  terminal->reset();
  demand_stop();
  if (!notices) return error_of(notices);
  log_notices(log, *notices);
  return {};
}

}  // namespace

constexpr Command top_command{
    .name = "top",
    .task = Task::Watch,
    .summary = "Watch the GPUs on a live screen, or replay a file",
    .description =
        "Shows what each GPU delivers, who uses it and what limits it. Press ? for the keys and for what "
        "each figure means, and q to quit.",
    .examples =
        "  gpusol                                the same as gpusol top, in a terminal\n"
        "  gpusol top --theme light --devices 0,1\n"
        "  gpusol top run.jsonl.zst --speed 10   replay a recording or a log\n"
        "  gpusol top --connect node1            watch another machine's agent",
    .groups = {{{"Options", top_options}}},
    .uses_agents = true,
    .uses_prometheus = true,
    .run = read_and_run<read_top_request, run_top>};

}  // namespace gpusol
