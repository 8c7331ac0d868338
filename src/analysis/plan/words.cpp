#include "analysis/plan/words.hpp"

#include <fmt/ranges.h>

namespace gpusol::planning {

std::string size_words(Reading size) { return size && *size < 0.005 ? "0" : rounded(size); }

std::string amount_words(Reading size, std::string_view unit) {
  const std::string number = size_words(size);
  if (number == "1" && (unit == "GPUs" || unit == "cores" || unit == "replicas" || unit == "GPU-hours"))
    unit.remove_suffix(1);
  return fmt::format("{}{}{}", number, unit.starts_with('%') ? "" : " ", unit);
}

std::string span_words(Slot count) {
  const Slot hours = (count + (slots_per_hour / 2)) / slots_per_hour;
  if (count < 2 * slots_per_hour) return counted(count * slot_length.count(), "minute");
  if (hours < 72) return counted(hours, "hour");
  return fmt::format("{:.{}f} days", static_cast<double>(hours) / 24, hours % 24 == 0 || hours > 240 ? 0 : 1);
}

std::string date_words(Time time, const PlanOptions& options) {
  return to_rfc3339(time + options.zone_offset(time)).substr(0, 10);
}

std::string hours_words(const PricedHours& hours, const PlanOptions& options) {
  const std::string words = amount_words(hours.gpu_hours, "GPU-hours");
  return hours.cost ? fmt::format("{} ({})", words, options.price.money(hours.cost)) : words;
}

std::string listed(std::span<const std::string> parts) {
  if (parts.size() < 2) return parts.empty() ? "" : parts.front();
  return fmt::format("{} and {}", fmt::join(parts.first(parts.size() - 1), ", "), parts.back());
}

}  // namespace gpusol::planning
