#include "views/tui/line.hpp"

#include <algorithm>
#include <ranges>

#include "base/utf8.hpp"
#include "views/text/format.hpp"

namespace gpusol::tui {

Line& Line::add(std::string_view text, Style style) {
  const bool is_plain = is_plain_ascii(text);
  std::string safe = is_plain ? std::string{text} : printable(text);
  const auto width = static_cast<int>(is_plain ? safe.size() : display_width(safe));
  runs_.emplace_back(std::move(safe), width, style);
  width_ += width;
  return *this;
}

Line& Line::add(Line other) {
  if (runs_.empty()) return *this = std::move(other);
  // A line that is put together from others has many runs, and growing step by step would move them often.
  runs_.reserve(8);
  for (Run& run : other.runs_) runs_.push_back(std::move(run));
  width_ += other.width_;
  return *this;
}

Line& Line::repeat(std::string_view glyph, int count, Style style) {
  if (count <= 0) return *this;
  Run& run = runs_.emplace_back(std::string(glyph.size() * count, glyph.front()), count, style);
  for (std::size_t at = 0; glyph.size() > 1 && at < run.text.size(); at += glyph.size())
    std::ranges::copy(glyph, &run.text[at]);
  width_ += count;
  return *this;
}

Line& Line::fit(int width) {
  width = std::max(width, 0);
  while (width_ > width) {
    const Run last = runs_.back();
    runs_.pop_back();
    width_ -= last.width;
    if (width_ < width) add(Line{shortened(last.text, width - width_), last.style}.lead_to(last.target));
  }
  return repeat(" ", width - width_);
}

Line& Line::fit_right(int width) {
  if (width_ >= width) return fit(width);
  runs_.emplace(runs_.begin(), std::string(width - width_, ' '), width - width_, Style::Plain);
  width_ = width;
  return *this;
}

Line& Line::lead_to(Target target) {
  for (Run& run : runs_) run.target = target;
  return *this;
}

Line& Line::choose(bool chosen) {
  for (Run& run : runs_) run.chosen = chosen;
  return *this;
}

Line figure(std::string_view text, Style style) { return {text, text == "-" ? Style::Dim : style}; }

Line with_limit(const std::string& used, const std::string& limit) {
  Line line = figure(used);
  return used == "-" || limit == "-" ? line : line.add("/" + limit, Style::Dim);
}

Line meter(Reading share_pct, int width, Style style, Reading mark_pct) {
  Line line;
  if (!share_pct || width <= 0) return line.fit(width);
  const auto cells = [width](double pct) {
    return static_cast<int>(std::lround(std::clamp(pct, 0.0, 100.0) / 100 * width));
  };
  const int filled = cells(*share_pct);
  const auto draw = [&](int from, int to) {
    const int edge = std::clamp(filled, from, to);
    line.repeat("■", edge - from, style).repeat("·", to - edge, Style::Frame);
  };
  const int mark = mark_pct ? std::min(cells(*mark_pct), width - 1) : width;
  draw(0, mark);
  if (mark == width) return line;
  line.add("┃", Style::Strong);
  draw(mark + 1, width);
  return line;
}

Reading share_of(Reading part, Reading whole) {
  if (part && !whole) return whole;
  return part.times(100 / *whole);
}

void wrap_into(Lines& lines, const Line& lead, std::string_view text, Style style, int width) {
  std::string rows = wrapped("", text, std::max(width - lead.width(), 8));
  rows.pop_back();
  Line start = lead;
  for (const auto row : rows | std::views::split('\n')) {
    lines.push_back(std::move(start.add(std::string_view{row}, style)));
    start = Line{}.fit(lead.width());
  }
}

Line hint(Action action, std::string_view word) {
  const Binding& binding = *std::ranges::find(bindings, action, &Binding::action);
  std::string_view key = binding.keys.substr(0, binding.keys.find(' '));
  for (const auto& [name, sign] :
       {std::pair{"Up", "↑"}, {"Down", "↓"}, {"Left", "←"}, {"Right", "→"}, {"Escape", "Esc"}}) {
    if (key == name) key = sign;
  }
  return Line{key, Style::Key}.add(" ").add(word.empty() ? binding.word : word, Style::Dim).lead_to({action});
}

}  // namespace gpusol::tui
