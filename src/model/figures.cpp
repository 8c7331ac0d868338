#include "model/figures.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "model/metric.hpp"

namespace gpusol {

std::string compute_sol(Reading reading, bool lower_bound) {
  return (reading && lower_bound ? "≥" : "") + percent(reading);
}

std::string gpu_label(std::optional<int> index, std::string_view id) {
  return index ? fmt::to_string(*index) : shortened(base_name(id), 13);
}

std::string_view short_gpu_name(std::string_view name) {
  constexpr std::string_view vendor = "NVIDIA ";
  if (name.empty()) return dash;
  return name.starts_with(vendor) ? name.substr(vendor.size()) : name;
}

std::string with_unit(Reading value, Unit unit) {
  if (!value) return dash;
  switch (unit) {
    case Unit::Bytes: return byte_size(value);
    case Unit::BytesPerSecond: return byte_rate(value);
    case Unit::Watts: return fixed(value, *value > 0 && *value < 9.95 ? 1 : 0) + " W";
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
