#include "views/text/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/utf8.hpp"

namespace gpusol {

std::string frame_time(Time time, Clock clock, const TimeFormat& format) {
  return clock == Clock::Utc ? format(time)
                             : fmt::format("+{:.1f} s", Seconds{time.time_since_epoch()}.count());
}

std::string label_of(const Frame& frame, std::string_view id) {
  const auto gpu = std::ranges::find_if(frame.gpus, [&](const Gpu& other) { return other.has(id); });
  if (gpu == frame.gpus.end()) return gpu_label(std::nullopt, id);
  const auto slice = std::ranges::find(gpu->slices, id, &Slice::id);
  const std::string label = gpu_label(gpu->index, gpu->id);
  return slice == gpu->slices.end() ? label : slice_id(label, slice->instance_id);
}

std::string sparkline(std::span<const Rollup> parts, double top) {
  constexpr std::array levels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const Rollup& part : parts) {
    const Reading value = part.mean();
    const double share = top > 0 ? std::clamp(value.value_or(0) / top, 0.0, 1.0) : 0;
    line += value ? levels.at(std::lround(share * (levels.size() - 1))) : " ";
  }
  return line;
}

std::string bar(double percentage, std::size_t width) {
  constexpr std::array eighths{" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  long left = std::lround(percentage / 100 * static_cast<double>(width) * 8);
  std::string text;
  for (std::size_t column = 0; column < width; ++column, left -= 8)
    text += eighths.at(std::clamp(left, 0L, 8L));
  return text;
}

std::string wrapped(std::string_view lead, std::string_view text, std::size_t width) {
  const std::size_t indent = display_width(lead);
  const std::string safe = printable(text);
  std::string result{lead};
  std::size_t used = indent;
  for (const auto part : safe | std::views::split(' ')) {
    const std::string_view word{part};
    if (used > indent && used + 1 + display_width(word) > width) {
      result.append("\n").append(indent, ' ');
      used = indent;
    } else if (used > indent) {
      result += ' ';
      ++used;
    }
    result += word;
    used += display_width(word);
  }
  result.erase(result.find_last_not_of(' ') + 1);
  return result + '\n';
}

}  // namespace gpusol
