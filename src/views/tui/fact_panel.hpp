#pragma once

#include "model/figures.hpp"
#include "views/tui/painter.hpp"

namespace gpusol::tui {

/// A panel of named figures. A missing one is a dash, with its reason.
class FactPanel {
 public:
  FactPanel(std::string title, int width) : title_{std::move(title)}, width_{width} {}

  /// A percentage, with a meter.
  void share(std::string_view name, Reading share_pct, Style style, std::string_view meaning = {}) {
    constexpr int figure_width = 5;
    constexpr int meaning_width = 38;
    const int room = width_ - name_width - figure_width;
    const bool is_explained = !meaning.empty() && room > meaning_width + 8;
    Line line = meter(share_pct, is_explained ? room - meaning_width : room, style);
    line.add(figure(percent(share_pct)).fit_right(figure_width));
    add(name, share_pct, is_explained ? line.add("  ").add(meaning, Style::Dim) : line);
  }

  /// `text` is shown if `reading` has a value.
  void fact(std::string_view name, Reading reading, std::string_view text) { add(name, reading, text); }

  void pair(std::string_view name, Reading first, std::string_view between, Reading second, Unit unit) {
    add(name, first,
        Line{with_unit(first, unit)}.add(between, Style::Dim).add(figure(with_unit(second, unit))));
  }

  Element panel(Painter& painter) && { return painter.panel({{title_, Style::Strong}}, std::move(lines_)); }

 private:
  static constexpr int name_width = 15;

  void add(std::string_view name, Reading reading, Line value) {
    if (!reading) value = {std::string{"- "}.append(name_of(reading.reason())), Style::Dim};
    lines_.push_back(Line{name, Style::Dim}.fit(name_width).add(std::move(value)));
  }

  std::string title_;
  int width_;
  Lines lines_;
};

}  // namespace gpusol::tui
