#include <ranges>

#include "views/tui/table.hpp"
#include "views/tui/wording.hpp"

namespace gpusol::tui {
namespace {

constexpr int min_chart_height = 4;
constexpr int good_chart_height = 6;
constexpr int min_chart_pair_width = 58;

int rows_of(const auto& items) { return static_cast<int>(items.size()); }

// Every GPU's if they fit, and else the chosen one's.
Element charts(const Page& page, int height) {
  const auto& gpus = page.frame().gpus;
  int columns = 1;
  const auto rows = [&] { return (rows_of(gpus) + columns - 1) / columns; };
  while (height < rows() * 2 * good_chart_height &&
         columns < std::min(page.width / min_chart_pair_width, rows_of(gpus)))
    ++columns;
  const Gpu& chosen = gpus[page.choices.gpu];
  if (gpus.size() == 1 || height < rows() * (good_chart_height - 1)) {
    if (height < 2 * good_chart_height) return work_charts(page, chosen);
    return ftxui::vbox(
        {work_charts(page, chosen), with_height(height * 2 / 5, resource_charts(page, chosen))});
  }
  ftxui::Elements grid;
  for (const auto row : gpus | std::views::chunk(columns)) {
    ftxui::Elements pairs;
    for (const Gpu& gpu : row) pairs.push_back(work_charts(page, gpu));
    grid.push_back(ftxui::hbox(std::move(pairs)) | ftxui::flex);
  }
  return ftxui::vbox(std::move(grid));
}

// As many whole findings as fit.
Element findings_panel(const Page& page, int height) {
  const auto& findings = page.now().findings;
  Lines lines;
  int shown = 0;
  for (const Finding& finding : findings) {
    Lines own;
    add_finding(own, page.frame(), finding, page.inner_width());
    if (shown > 0 && rows_of(lines) + rows_of(own) > height) break;
    lines.append_range(own | std::views::as_rvalue);
    ++shown;
  }
  return page.painter.panel({{"Findings", Style::Strong}, range_shown(0, shown, rows_of(findings))},
                            std::move(lines));
}

/// Parts, from the top down, that take their rows in the order of their importance.
class Stack {
 public:
  enum Place : std::uint8_t {
    Headline,
    Why,
    Problems,
    Gpus,
    Servers,
    Idle,
    Findings,
    Charts,
    Processes,
    Host,
    PlaceCount
  };

  explicit Stack(int height) : left_{height} {}

  [[nodiscard]] int left() const { return left_; }

  /// It gets the rows that it asks for, but no more than `most`.
  void put(Place place, Element element, int max = 1000) {
    if (!element) return;
    element->ComputeRequirement();
    const int height = std::min(element->requirement().min_y, max);
    fill(place, std::move(element), height);
  }

  void fill(Place place, Element element, int height) {
    height = std::clamp(height, 0, left_);
    left_ -= height;
    parts_.at(place) = with_height(height, std::move(element));
  }

  Element finish() {
    return ftxui::vbox(parts_ | std::views::filter([](const Element& part) { return part != nullptr; }) |
                       std::ranges::to<std::vector>());
  }

 private:
  int left_;
  std::array<Element, PlaceCount> parts_;
};

}  // namespace

Element overview(const Page& page) {
  const Frame& frame = page.frame();
  const auto& findings = page.now().findings;
  const auto indented = [&page](Lines lines) {
    for (Line& line : lines) line = Line{" "}.add(std::move(line));
    return page.painter.text(std::move(lines));
  };
  const auto servers = [&] {
    return indented(frame.servers |
                    std::views::transform([&](const Server& server) { return server_line(page, server); }) |
                    std::ranges::to<Lines>());
  };
  Stack stack{page.height};
  stack.put(Stack::Headline, indented({headline_line(frame)}));
  if (frame.gpus.empty()) {
    stack.put(Stack::Problems, indented(problem_lines(page, page.width - 2)));
    stack.put(Stack::Servers, server_panels(page, nullptr));
    if (!findings.empty()) stack.put(Stack::Findings, findings_panel(page, stack.left() / 2));
    stack.put(Stack::Charts, host_strip(page, page.height > 6));
    if (!frame.workloads.empty()) stack.put(Stack::Processes, process_table(page, stack.left(), false));
    return stack.finish();
  }
  const bool is_roomy = stack.left() - rows_of(frame.gpus) >= 30;
  stack.put(Stack::Gpus, gpu_table(page, std::max(stack.left() - 2, 4)));
  stack.put(Stack::Host, host_strip(page, is_roomy));
  if (Line idle = idle_line(page); idle.width() > 0) stack.put(Stack::Idle, indented({std::move(idle)}));
  if (!findings.empty() && !is_roomy) {
    stack.put(Stack::Why,
              indented({finding_title(frame, findings.front()).add(" " + findings.front().summary)}));
  }
  stack.put(Stack::Servers, servers(), std::max(stack.left() / 3, 1));
  stack.put(Stack::Problems, indented(problem_lines(page, page.width - 2)), is_roomy ? 6 : 3);
  if (!findings.empty() && is_roomy) stack.put(Stack::Findings, findings_panel(page, stack.left() / 5));
  if (!frame.processes.empty() && stack.left() >= 14)
    stack.put(Stack::Processes, process_table(page, std::max(stack.left() * 3 / 10, 6), false));
  const int height = stack.left();
  stack.fill(Stack::Charts, height >= min_chart_height ? charts(page, height) : ftxui::emptyElement(),
             height);
  return stack.finish();
}

}  // namespace gpusol::tui
