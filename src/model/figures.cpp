#include "model/figures.hpp"

#include <fmt/format.h>

#include "model/metric.hpp"
#include "model/text.hpp"

namespace gpusol {
namespace {

constexpr auto dash = "-";

}  // namespace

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
  return index ? fmt::to_string(*index) : shortened(base_name(id), 13);
}

std::string_view short_gpu_name(std::string_view name) {
  constexpr std::string_view vendor = "NVIDIA ";
  if (name.empty()) return dash;
  return name.starts_with(vendor) ? name.substr(vendor.size()) : name;
}

std::string byte_size(Reading bytes) {
  if (!bytes) return dash;
  return *bytes < gibibyte ? fixed(bytes.times(1 / mebibyte), 0) + " MiB" : gibibytes(bytes) + " GiB";
}

std::string rounded(Reading reading) {
  if (!reading) return dash;
  if (std::abs(*reading) < 999.5 || std::abs(*reading) > 1e15) return fmt::format("{:.3g}", *reading);
  return fmt::to_string(fmt::group_digits(std::llround(*reading)));
}

std::string with_unit(Reading value, Unit unit) {
  if (!value) return dash;
  switch (unit) {
    case Unit::Bytes: return byte_size(value);
    case Unit::BytesPerSecond: return byte_rate(value);
    case Unit::Watts: return fixed(value, 0) + " W";
    case Unit::Celsius: return fixed(value, 0) + " °C";
    case Unit::Megahertz: return fixed(value, 0) + " MHz";
    case Unit::Teraflops: return fixed(value, 1);
    case Unit::Cores: return fixed(value, 2);
    case Unit::Count:
    case Unit::PerSecond: return rounded(value);
    case Unit::Duration:
      if (*value >= 600) return duration(Seconds{*value});
      return *value < 0.9995 ? rounded(value.times(1000)) + " ms" : rounded(value) + " s";
    case Unit::Joules:
      if (*value >= 3.6e6) return rounded(value.times(1 / 3.6e6)) + " kWh";
      return *value < 3600 ? rounded(value) + " J" : rounded(value.times(1 / 3600.0)) + " Wh";
    default: return fixed(value, 1) + '%';
  }
}

}  // namespace gpusol
