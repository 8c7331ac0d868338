#include "views/tui/painter.hpp"

#include <ranges>

#include "base/utf8.hpp"

namespace gpusol::tui {
namespace {

using ftxui::Box;
using ftxui::Screen;

class Drawing final : public ftxui::Node {
 public:
  /// Without a height, it takes what is left.
  Drawing(std::optional<int> height, Painter::Draw draw) : height_{height}, draw_{std::move(draw)} {}

  void ComputeRequirement() override {
    requirement_ = {.min_y = height_.value_or(0), .flex_grow_x = 1, .flex_grow_y = height_ ? 0 : 1};
  }

  void Render(Screen& screen) override {
    if (const Box visible = Box::Intersection(box_, screen.stencil); !visible.IsEmpty()) draw_(box_, visible);
  }

 private:
  std::optional<int> height_;
  Painter::Draw draw_;
};

class Cover final : public ftxui::Node {
 public:
  Cover(Painter& painter, Element content) : Node{{std::move(content)}}, painter_{&painter} {}

  void ComputeRequirement() override {
    Node::ComputeRequirement();
    requirement_ = children_[0]->requirement();
  }

  void SetBox(Box box) override {
    Node::SetBox(box);
    children_[0]->SetBox(box);
  }

  void Render(Screen& screen) override {
    for (int y = box_.y_min; y <= box_.y_max; ++y) {
      for (int x = box_.x_min; x <= box_.x_max; ++x) painter_->draw(Cell{}, x, y, screen.stencil);
    }
    Node::Render(screen);
  }

 private:
  Painter* painter_;
};

class Panel final : public ftxui::Node {
 public:
  Panel(Painter& painter, Titles titles, Element content)
      : Node{{std::move(content)}}, painter_{&painter}, titles_{std::move(titles)} {}

  void ComputeRequirement() override {
    Node::ComputeRequirement();
    requirement_ = children_[0]->requirement();
    requirement_.min_x += Painter::panel_width;
    requirement_.min_y += Painter::panel_height;
  }

  void SetBox(Box box) override {
    Node::SetBox(box);
    children_[0]->SetBox({box.x_min + 2, box.x_max - 2, box.y_min + 1, box.y_max - 1});
  }

  void Render(Screen& screen) override {
    if (box_.x_max <= box_.x_min || box_.y_max <= box_.y_min) return;
    Node::Render(screen);
    const Box visible = Box::Intersection(box_, screen.stencil);
    for (int y = box_.y_min + 1; y < box_.y_max; ++y) {
      for (const int x : {box_.x_min, box_.x_max}) painter_->draw(Cell{"│", Style::Frame}, x, y, visible);
    }
    painter_->draw(edge("╭", titles_.left, titles_.right, "╮"), box_.x_min, box_.y_min, visible);
    painter_->draw(edge("╰", {}, titles_.bottom, "╯"), box_.x_min, box_.y_max, visible);
  }

 private:
  [[nodiscard]] Line edge(std::string_view first, Line left, Line right, std::string_view last) const {
    const int room = box_.x_max - box_.x_min - 1;
    const auto spaced = [](Line title) {
      return title.width() > 0 ? Line{" "}.add(std::move(title)).add(" ") : Line{};
    };
    left = spaced(left.fit(std::min(left.width(), room - 2)));
    right = left.width() + right.width() + 2 <= room ? spaced(std::move(right)) : Line{};
    const int rule = room - left.width() - right.width();
    return Line{first, Style::Frame}
        .add(std::move(left))
        .repeat("─", rule, Style::Frame)
        .add(std::move(right))
        .add(last, Style::Frame);
  }

  Painter* painter_;
  Titles titles_;
};

}  // namespace

void Painter::paint(Canvas& canvas, const Element& element) {
  canvas_ = &canvas;
  // FTXUI's elements need a screen only for its stencil, which is the part that is not scrolled away.
  Screen bounds{0, 0};
  bounds.stencil = {0, canvas.width() - 1, 0, canvas.height() - 1};
  element->ComputeRequirement();
  element->SetBox(bounds.stencil);
  element->Render(bounds);
}

Element Painter::text(Lines lines) {
  const auto height = static_cast<int>(lines.size());
  return std::make_shared<Drawing>(
      height, [this, lines = std::move(lines)](const Box& box, const Box& visible) mutable {
        const int width = box.x_max - box.x_min + 1;
        for (auto [line, y] : std::views::zip(lines, std::views::iota(box.y_min, box.y_max + 1)))
          draw(line.width() > width ? line.fit(width) : line, box.x_min, y, visible);
      });
}

Element Painter::panel(Titles titles, Element content) {
  return std::make_shared<Panel>(*this, std::move(titles), std::move(content));
}

Element Painter::covering(Element element) { return std::make_shared<Cover>(*this, std::move(element)); }

Element Painter::free_form(Draw draw) { return std::make_shared<Drawing>(std::nullopt, std::move(draw)); }

void Painter::draw(const Line& line, int x, int y, const Box& visible) {
  if (!visible.Contain(x, y)) return;
  const int x_max = visible.x_max;
  const auto row = canvas_->row(y);
  for (const Line::Run& run : line.runs()) {
    if (x > x_max) return;
    if (run.target.action != Action::None)
      targets_.emplace_back(Box{x, std::min(x + run.width - 1, x_max), y, y}, run.target);
    // Most of a table is the space between its figures.
    const std::size_t spaces = run.chosen ? 0 : std::min(run.text.find_first_not_of(' '), run.text.size());
    x += static_cast<int>(spaces);
    for (auto rest = std::string_view{run.text}.substr(spaces); !rest.empty();) {
      const Glyph glyph = take_glyph(rest);
      if (x + glyph.width - 1 > x_max) return;
      // Terminals disagree about characters of no width, and any number of them can be stacked.
      if (glyph.width > 0 && (glyph.bytes != " " || run.chosen))
        row[x] = {glyph.bytes, run.style, run.chosen};
      x += glyph.width;
    }
  }
}

Target Painter::target_at(int x, int y) const {
  const auto found =
      std::ranges::find_last_if(targets_, [&](const auto& entry) { return entry.first.Contain(x, y); });
  return found.empty() ? Target{} : found.front().second;
}

Element with_height(int height, Element element) {
  return std::move(element) | ftxui::size(ftxui::HEIGHT, ftxui::EQUAL, std::max(height, 0));
}

}  // namespace gpusol::tui
