#include "base/number_format.hpp"

#include <fmt/format.h>
#include <cmath>

namespace gpusol {

std::string fixed(Reading reading, int decimals) {
  return reading ? fmt::format("{:.{}f}", *reading, decimals) : dash;
}

std::string percent(Reading reading) {
  return reading ? fixed(reading, *reading > 0 && *reading < 9.95 ? 1 : 0) + '%' : dash;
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

std::string byte_size(Reading bytes) {
  if (!bytes) return dash;
  return *bytes < gibibyte ? fixed(bytes.times(1 / mebibyte), 0) + " MiB" : gibibytes(bytes) + " GiB";
}

std::string whole_number(Reading reading) {
  return reading && std::abs(*reading) >= 999.5 ? rounded(reading) : fixed(reading, 0);
}

std::string rounded(Reading reading) {
  if (!reading) return dash;
  if (std::abs(*reading) < 999.5 || std::abs(*reading) > 1e15) return fmt::format("{:.3g}", *reading);
  return fmt::to_string(fmt::group_digits(std::llround(*reading)));
}

}  // namespace gpusol
