#include "analysis/capture/stack_summary.hpp"
#include "views/tui/page.hpp"

namespace gpusol::tui {

Element stack_panel(const Page& page, const StackView& view) {
  constexpr int role_width = 15;
  const int width = std::min(page.width, 90);
  const int room = width - Painter::panel_width;
  Lines lines;
  wrap_into(lines, {}, view.summary ? view.summary->text() : "Sampling for a few seconds…", Style::Plain,
            room);
  std::array<int, thread_role_titles.size()> shown{};
  for (const StackPlace& place :
       view.summary ? std::span{view.summary->places} : std::span<const StackPlace>{}) {
    const auto role = std::to_underlying(place.role);
    if (++shown.at(role) > 4) continue;
    if (shown.at(role) == 1) lines.emplace_back();
    lines.push_back(Line{shown.at(role) == 1 ? thread_role_titles.at(role) : "", Style::Dim}
                        .fit(role_width)
                        .add(figure(percent(place.share_pct)).fit_right(4))
                        .add("  ")
                        .add(place.where)
                        .fit(room));
  }
  lines.emplace_back();
  lines.push_back(hint(Action::Back, "close"));
  return page.painter.covering(
             page.painter.panel({{fmt::format("Python stacks of process {}", view.pid), Style::Strong}},
                                std::move(lines)) |
             ftxui::size(ftxui::WIDTH, ftxui::EQUAL, width)) |
         ftxui::center;
}

}  // namespace gpusol::tui
