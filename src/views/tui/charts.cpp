#include <ranges>

#include "model/sol.hpp"
#include "views/tui/page.hpp"

namespace gpusol::tui {
namespace {

// A braille cell is two dots wide and four high. These are the bits of each side's lowest 0 to 4 dots.
constexpr std::array<std::array<unsigned, 5>, 2> dots_from_bottom{
    {{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xA0, 0xB0, 0xB8}}};

struct Chart {
  signal::Gpu signal;
  Style style;
  Reading top;  ///< Without one, the highest value is.
  bool has_busy_line = false;
};

// How many dots high each part is. A zero has one, so that only a gap has none.
std::vector<int> heights_of(const std::vector<Rollup>& parts, Reading top, int dots) {
  double scale = top.value_or(0);
  for (const Rollup& part : parts) scale = std::max(scale, part.mean().value_or(0));
  const auto height = [&](const Rollup& part) {
    if (part.empty()) return 0;
    return std::max(1, static_cast<int>(std::lround(scale > 0 ? *part.mean() / scale * dots : 0)));
  };
  return parts | std::views::transform(height) | std::ranges::to<std::vector>();
}

// The dots of one row of cells that lie above `from`, up to `to`.
unsigned dots_between(int from, int to, int row, int side) {
  const auto below = [&](int height) {
    return dots_from_bottom.at(side).at(std::clamp(height - (4 * row), 0, 4));
  };
  return below(to) & ~below(from);
}

void draw(const Page& page, const Gpu& gpu, const Chart& chart, const ftxui::Box& box,
          const ftxui::Box& visible) {
  const int width = box.x_max - box.x_min + 1;
  const int height = box.y_max - box.y_min + 1;
  // Parts keep their place in time, or the whole chart would shimmer as it moves.
  const auto part = to_duration(page.choices.window / (2 * width));
  const Time end = page.frame().time + (part - page.frame().time.time_since_epoch() % part) % part;
  const auto heights = [&](signal::Gpu signal) {
    const Span span{end - (2 * width * part), end};
    return heights_of(page.data.timeline->parts(page.now(), gpu.id, signal, span, 2UL * width), chart.top,
                      4 * height);
  };
  const std::vector<int> area = heights(chart.signal);
  const std::vector<int> busy = chart.has_busy_line ? heights(signal::Busy) : std::vector<int>(area.size());

  for (int column = 0; column < width; ++column) {
    const int highest =
        std::max({area[2UL * column], area[(2 * column) + 1], busy[2UL * column], busy[(2 * column) + 1]});
    for (int row = 0; 4 * row < highest; ++row) {
      unsigned filled = 0;
      unsigned line = 0;
      for (const int side : {0, 1}) {
        filled |= dots_between(0, area[(2 * column) + side], row, side);
        line |= dots_between(busy[(2 * column) + side] - 1, busy[(2 * column) + side], row, side);
      }
      const unsigned bits = filled != 0 ? filled : line;
      if (bits == 0) continue;
      const std::array glyph{'\xE2', static_cast<char>(0xA0U | (bits >> 6U)),
                             static_cast<char>(0x80U | (bits & 0x3FU))};
      page.painter.draw(Cell{std::string_view{glyph}, filled != 0 ? chart.style : Style::Dim},
                        box.x_min + column, box.y_max - row, visible);
    }
  }
}

std::string window_text(Seconds window) {
  const auto minutes = std::chrono::round<std::chrono::minutes>(window).count();
  if (minutes < 60) return fmt::format("{} min", minutes);
  return minutes <= 1440 ? fmt::format("{} h", minutes / 60) : fmt::format("{} d", minutes / 1440);
}

Element panel(const Page& page, const Gpu& gpu, std::string_view name, std::string_view value, Chart chart,
              Unit unit) {
  Titles titles{Line{fmt::format("GPU {} ", gpu_label(gpu.index, gpu.id)), Style::Strong}
                    .add(name, chart.style)
                    .add(" ")
                    .add(figure(value, Style::Strong))};
  if (chart.has_busy_line) titles.right = {"⠒ busy " + percent(gpu.readings.busy_pct), Style::Dim};
  const std::string scale = unit == Unit::Percent ? "100%" : with_unit(chart.top, unit);
  titles.bottom = {
      fmt::format("{}, 0 to {}", window_text(page.choices.window), chart.top ? scale : "its peak"),
      Style::Dim};
  return page.painter.panel(std::move(titles),
                            Painter::free_form([&page, &gpu, chart](const auto& box, const auto& visible) {
                              draw(page, gpu, chart, box, visible);
                            }));
}

Element busy_chart(const Page& page, const Gpu& gpu) {
  return panel(page, gpu, "Busy", percent(gpu.readings.busy_pct), {signal::Busy, Style::Busy, 100.0},
               Unit::Percent);
}

bool shows_sol(const Page& page, const Gpu& gpu) {
  const Span window{page.frame().time - to_duration(page.choices.window), page.frame().time};
  return gpu.readings.compute_sol_pct || gpu.readings.memory_sol_pct ||
         !page.data.timeline->parts(page.now(), gpu.id, signal::Compute, window, 1).front().empty();
}

Element memory_chart(const Page& page, const Gpu& gpu) {
  const GpuReadings& r = gpu.readings;
  return panel(page, gpu, "Memory in use", byte_size(r.memory_used_bytes),
               {signal::MemoryUsed, Style::Busy, r.memory_total_bytes}, Unit::Bytes);
}

Element power_chart(const Page& page, const Gpu& gpu) {
  const GpuReadings& r = gpu.readings;
  return panel(page, gpu, "Power", with_unit(r.power_w, Unit::Watts),
               {signal::Power, Style::Busy, r.power_limit_w}, Unit::Watts);
}

}  // namespace

Element work_charts(const Page& page, const Gpu& gpu) {
  if (!shows_sol(page, gpu))
    return ftxui::hbox({busy_chart(page, gpu), memory_chart(page, gpu)}) | ftxui::flex;
  const GpuReadings& r = gpu.readings;
  return ftxui::hbox(
             {panel(page, gpu, "Compute SOL", compute_sol(r.compute_sol_pct, compute_is_lower_bound(r)),
                    {signal::Compute, Style::Compute, 100.0, true}, Unit::Percent),
              panel(page, gpu, "Memory SOL", percent(r.memory_sol_pct),
                    {signal::Memory, Style::Memory, 100.0}, Unit::Percent)}) |
         ftxui::flex;
}

Element resource_charts(const Page& page, const Gpu& gpu) {
  if (!shows_sol(page, gpu)) return power_chart(page, gpu);
  return ftxui::hbox({memory_chart(page, gpu), power_chart(page, gpu)}) | ftxui::flex;
}

}  // namespace gpusol::tui
