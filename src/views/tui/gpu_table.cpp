#include <ranges>

#include "model/sol.hpp"
#include "model/throttle.hpp"
#include "views/tui/table.hpp"
#include "views/tui/wording.hpp"

namespace gpusol::tui {
namespace {

constexpr int figure_width = 5;

Line with_meter(std::string_view text, Reading share_pct, int width, Style style, Reading mark_pct = {}) {
  return meter(share_pct, width - figure_width, style, mark_pct)
      .add(figure(text, style).fit_right(figure_width));
}

Line power_of(const GpuReadings& r, bool with_its_limit) {
  Line line = r.throttle.value_or(0) == 0 ? Line{} : Line{"↓", Style::Warning};
  return line.add(with_limit(fixed(r.power_w, 0), with_its_limit ? fixed(r.power_limit_w, 0) : "-"));
}

bool are_alike(const std::vector<Gpu>& gpus) {
  return std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.name == gpus.front().name; });
}

std::vector<Column> columns_of(const Page& page) {
  const auto& gpus = page.frame().gpus;
  const auto of_gpu = [&gpus](auto cell) {
    return [&gpus, cell](std::size_t row, int) { return cell(gpus[row]); };
  };
  const auto of_readings = [&gpus](auto cell) {
    return [&gpus, cell](std::size_t row, int width) { return cell(gpus[row].readings, width); };
  };
  const auto marks = [&page](std::size_t row) {
    return marks_for(page.frame().gpus[row], page.now().ceilings);
  };
  const auto title = [](std::string_view text, Style style = Style::Dim) { return Line{text, style}; };
  const auto label = [](const Gpu& gpu) { return Line{gpu_label(gpu.index, gpu.id), Style::Strong}; };
  const int label_width =
      std::max(3, std::ranges::max(gpus | std::views::transform(label), {}, &Line::width).width());
  const bool is_wide = page.width >= 110;
  const auto has_kilowatt = [](const Gpu& gpu) { return gpu.readings.power_limit_w.value_or(0) >= 1000; };
  const int power_width = std::ranges::any_of(gpus, has_kilowatt) ? 10 : 9;
  const bool is_very_wide = page.width >= 150;

  std::vector<Column> columns{
      {title("GPU"), label_width, 10, of_gpu(label)},
      {title("Compute SOL", Style::Compute), 12, 9,
       [&gpus, marks](std::size_t row, int width) {
         const GpuReadings& r = gpus[row].readings;
         return with_meter(compute_sol(r.compute_sol_pct, compute_is_lower_bound(r)), r.compute_sol_pct,
                           width, Style::Compute, marks(row).compute_pct);
       },
       1, 55},
      {title("Memory SOL", Style::Memory), 12, 7,
       [&gpus, marks](std::size_t row, int width) {
         const Reading share_pct = gpus[row].readings.memory_sol_pct;
         return with_meter(percent(share_pct), share_pct, width, Style::Memory, marks(row).memory_pct);
       },
       1, 55},
      {title("Busy"), is_wide ? 12 : 4, 8, of_readings([is_wide](const GpuReadings& r, int width) {
         return is_wide ? with_meter(percent(r.busy_pct), r.busy_pct, width, Style::Busy)
                        : figure(percent(r.busy_pct));
       }),
       is_wide ? 1 : 0, 55},
      {title(is_wide ? "Memory GiB" : "GiB"), is_wide ? 10 : 7, 5,
       of_readings([is_wide](const GpuReadings& r, int) {
         const auto size = [&](Reading bytes) {
           return is_wide ? gibibytes(bytes) : fixed(bytes.times(1 / gibibyte), 0);
         };
         return with_limit(size(r.memory_used_bytes), size(r.memory_total_bytes));
       })},
      {title(is_wide ? "Power W" : "W"), is_wide ? power_width : 5, 4,
       of_readings([is_wide](const GpuReadings& r, int) { return power_of(r, is_wide); })},
      {title("°C"), 3, 3,
       of_readings([](const GpuReadings& r, int) { return figure(fixed(r.temperature_c, 0)); })},
      {title("Finding"), 21, 6, of_gpu([&page](const Gpu& gpu) { return condition_of(page, gpu); }), 1, 21},
  };
  if (is_very_wide) {
    columns.emplace(columns.end() - 1, title("Clock MHz"), 9, 1, of_readings([](const GpuReadings& r, int) {
                      return with_limit(fixed(r.sm_clock_mhz, 0), fixed(r.sm_clock_max_mhz, 0));
                    }));
  }
  if (!are_alike(gpus)) {
    columns.emplace(columns.begin() + 1, title("Name"), 10, 2,
                    of_gpu([](const Gpu& gpu) { return figure(short_gpu_name(gpu.name)); }), 2, 22);
  }
  return columns;
}

Line title_of(const std::vector<Gpu>& gpus) {
  if (!are_alike(gpus) || gpus.front().name.empty()) return {counted(gpus.size(), "GPU"), Style::Strong};
  return {fmt::format("{} × {}", gpus.size(), short_gpu_name(gpus.front().name)), Style::Strong};
}

Line throttle_legend(const std::vector<Gpu>& gpus) {
  std::uint64_t reasons = 0;
  for (const Gpu& gpu : gpus) reasons |= static_cast<std::uint64_t>(gpu.readings.throttle.value_or(0));
  if (reasons == 0) return {};
  return Line{"↓", Style::Warning}.add(" clock held back by " + throttle_words(throttle_from_mask(reasons)),
                                       Style::Dim);
}

}  // namespace

Element gpu_table(const Page& page, int height) {
  const auto& gpus = page.frame().gpus;
  const auto count = static_cast<int>(gpus.size());
  const int shown = std::clamp(height - Painter::panel_height - 1, 1, count);
  UiState& choices = page.choices;
  const int first = choices.first_gpu_shown =
      first_row_shown(choices.first_gpu_shown, choices.gpu, shown, count);

  const Table table{columns_of(page), page.inner_width()};
  Lines lines{table.heading()};
  for (int row = first; row < first + shown; ++row)
    lines.push_back(
        std::move(table.row(row).lead_to({Action::PickGpu, row}).choose(count > 1 && row == choices.gpu)));
  Line legend = throttle_legend(gpus);
  if (std::ranges::any_of(gpus, [&](const Gpu& gpu) {
        return gpu.readings.memory_sol_pct && marks_for(gpu, page.now().ceilings).memory_pct;
      }))
    legend.add(legend.width() > 0 ? "  ┃" : "┃", Style::Strong).add(" attainable", Style::Dim);
  return page.painter.panel({title_of(gpus), range_shown(first, shown, count), std::move(legend)},
                            std::move(lines));
}

}  // namespace gpusol::tui
