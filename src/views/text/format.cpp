#include "views/text/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "model/metric.hpp"
#include "model/text.hpp"

namespace gpusol {
namespace {

constexpr auto dash = "-";

}  // namespace

std::string frame_time(Time time, Clock clock, const TimeFormat& format) {
  return clock == Clock::Utc ? format(time)
                             : fmt::format("+{:.1f} s", Seconds{time.time_since_epoch()}.count());
}

std::string fixed(Reading reading, int decimals) {
  return reading ? fmt::format("{:.{}f}", *reading, decimals) : dash;
}

std::string percent(Reading reading) {
  return reading ? fixed(reading, *reading > 0 && *reading < 9.95 ? 1 : 0) + '%' : dash;
}

std::string compute_sol(Reading reading, bool lower_bound) {
  return (reading && lower_bound ? "≥" : "") + percent(reading);
}

std::string gibibytes(Reading bytes) {
  return fixed(bytes.times(1 / gibibyte), bytes.value_or(0) < 99.95 * gibibyte ? 1 : 0);
}

std::string byte_rate(Reading bytes_per_s) {
  if (!bytes_per_s) return dash;
  double value = *bytes_per_s;
  for (const std::string_view unit : {"B/s", "kB/s", "MB/s", "GB/s"}) {
    if (value < 999.5) return fmt::format("{:.{}f} {}", value, value < 9.95 && unit != "B/s" ? 1 : 0, unit);
    value /= 1000;
  }
  return fmt::format("{:.1f} TB/s", value);
}

std::string teraflops(Reading tflops) {
  return tflops ? fixed(tflops, *tflops < 9.95 ? 1 : 0) + " TFLOP/s" : dash;
}

std::string out_of(std::string_view used, std::string_view total) {
  return total == dash ? std::string{used} : fmt::format("{}/{}", used, total);
}

std::string duration(Seconds span) {
  if (span < Seconds{59.5}) return fmt::format("{:.{}g} s", span.count(), span < Seconds{9.95} ? 2 : 3);
  const auto seconds = std::llround(span.count());
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  if (seconds < 86'400) return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{} d {} h", seconds / 86'400, seconds / 3600 % 24);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string gpu_label(std::optional<int> index, std::string_view id) {
  return index ? fmt::to_string(*index) : shortened(id.substr(id.rfind('/') + 1), 13);
}

std::string_view short_gpu_name(std::string_view name) {
  constexpr std::string_view vendor = "NVIDIA ";
  if (name.empty()) return dash;
  return name.starts_with(vendor) ? name.substr(vendor.size()) : name;
}

std::string sparkline(std::span<const Reading> values, double top) {
  constexpr std::array levels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const Reading value : values) {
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

std::string wrapped(std::string_view lead, std::string_view text) {
  const std::size_t indent = display_width(lead);
  const std::string safe = printable(text);
  std::string result{lead};
  std::size_t used = indent;
  for (const auto part : safe | std::views::split(' ')) {
    const std::string_view word{part};
    if (used > indent && used + 1 + display_width(word) > page_width) {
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
