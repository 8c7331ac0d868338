#include "analysis/profile/wording.hpp"

#include <fmt/format.h>

#include "base/number_format.hpp"

namespace gpusol::profiling {

std::string time_text(Reading ns) {
  if (!ns) return dash;
  if (*ns == 0) return "0";
  if (std::abs(*ns) < 999.5e3) return rounded(ns.times(1e-3)) + " µs";
  return std::abs(*ns) < 999.5e6 ? rounded(ns.times(1e-6)) + " ms" : rounded(ns.times(1e-9)) + " s";
}

std::string bytes_text(Reading bytes) {
  if (!bytes) return dash;
  double value = *bytes;
  for (const std::string_view unit : {"B", "kB", "MB", "GB"}) {
    if (value < 999.5) return fmt::format("{} {}", rounded(value), unit);
    value /= 1000;
  }
  return rounded(value) + " TB";
}

std::string listed(std::span<const std::string> items) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty()) text += &item == &items.back() ? " and " : ", ";
    text += item;
  }
  return text;
}

std::string_view direction_text(Direction direction) {
  constexpr std::array texts{"of unknown direction", "host to device", "device to host", "within the device",
                             "between devices"};
  return texts.at(std::to_underlying(direction));
}

std::string saving_text(const ProfileFinding& finding) {
  if (!finding.saving_ns) return {};
  return fmt::format("a fix saves at most {}{}, or {}", time_text(finding.saving_ns),
                     finding.is_per_step ? " a step" : "", percent(finding.saving_pct));
}

}  // namespace gpusol::profiling
