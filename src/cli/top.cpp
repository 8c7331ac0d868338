#include <array>

#include "cli/command.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {
namespace {

constexpr auto top_options = std::to_array<Option>({
    setting("theme", "NAME", "dark (default), light or high-contrast. NO_COLOR turns all colour off"),
    setting("ascii", "", "Draw with ASCII alone"),
    {"record", "FILE", "Add this machine's frames to a recording from the start"},
    {"speed", "N", "Replay N times as fast as it happened"},
});

Result<> complete_top(const Arguments& arguments, Request& request) {
  using tui::ThemeName;
  const bool is_live = request.files.empty();
  if (arguments.has("record") && !is_live)
    return failure("--record is for this machine. `gpusol stream --output` converts a file");
  if (arguments.has("speed") && is_live) return failure("--speed is for files. Name one");
  request.output = arguments.value_or("record", "");
  request.live.hurries_first_frame = true;
  if (AgentOptions& agent = request.live.agent; agent.use == AgentOptions::Use::Frames && agent.follows) {
    agent.request = "/api/v1/live?recent=120";
    agent.awaits_remotes = true;
  }
  if (auto& fleet = request.prometheus) {
    if (arguments.has("record")) return failure("--record is for this machine or an agent. Leave it out");
    fleet->follows = !request.selection.to;
  }
  tui::Appearance& appearance = request.screen.appearance;
  appearance.colour = variable("NO_COLOR").empty();
  const auto themes = one_of<ThemeName>(
      {{"dark", ThemeName::Dark}, {"light", ThemeName::Light}, {"high-contrast", ThemeName::HighContrast}});
  const auto speed = [](std::string_view text) {
    return parse_positive(text).transform([](double times) { return std::clamp(times, 0.01, 1e6); });
  };
  return first_error({read_option(arguments, "theme", themes, appearance.theme),
                      read_option(arguments, "ascii", parse_switch, appearance.ascii),
                      read_option(arguments, "speed", speed, request.screen.speed)});
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .summary = "Watch the GPUs on a live screen, or replay a file",
          .examples =
              "  gpusol                                the same as gpusol top, in a terminal\n"
              "  gpusol top --theme light --devices 0,1\n"
              "  gpusol top run.jsonl.zst --speed 10   replay a recording or a log",
          .options = top_options,
          .uses_agents = true,
          .uses_prometheus = true,
          .complete = complete_top,
          .run = run_top};
}

}  // namespace gpusol::cli
