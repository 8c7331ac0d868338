#include <csignal>
#include <ranges>

#include "views/tui/page.hpp"

namespace gpusol::tui {

std::span<const SignalChoice> signal_choices() {
  static constexpr auto choices = std::to_array<SignalChoice>({
      {"TERM", "asks it to end", SIGTERM},
      {"INT", "as Ctrl-C does", SIGINT},
      {"KILL", "ends it at once, with nothing saved", SIGKILL},
      {"STOP", "suspends it, with its memory held", SIGSTOP},
      {"CONT", "lets it go on", SIGCONT},
  });
  return choices;
}

Element signal_prompt(const Page& page, const SignalPrompt& prompt) {
  const Process& process = prompt.process;
  const int width = std::min(page.width, 64);
  Lines lines{Line{process.command},
              Line{fmt::format("of {}, in {}", process.user, process.workload), Style::Dim},
              {}};
  for (const auto [row, choice] : signal_choices() | std::views::enumerate) {
    lines.push_back(Line{choice.name, Style::Strong}
                        .fit(6)
                        .add(choice.meaning)
                        .fit(width - Painter::panel_width)
                        .lead_to({Action::PickSignal, static_cast<int>(row)})
                        .choose(row == prompt.choice));
  }
  lines.emplace_back();
  lines.push_back(Line{"y", Style::Key}
                      .add(fmt::format(" send {}", signal_choices()[prompt.choice].name))
                      .lead_to({Action::SendSignal})
                      .add("   ")
                      .add(hint(Action::Back, "cancel")));
  return page.painter.covering(
             page.painter.panel({{fmt::format("Send a signal to process {}?", process.pid), Style::Warning}},
                                std::move(lines)) |
             ftxui::size(ftxui::WIDTH, ftxui::EQUAL, width)) |
         ftxui::center;
}

}  // namespace gpusol::tui
