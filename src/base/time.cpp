#include "base/time.hpp"

#include <fmt/chrono.h>

#include <spanstream>

namespace gpusol {

std::string_view name_of(Clock clock) {
  switch (clock) {
    case Clock::Relative: return "relative";
    case Clock::Assumed: return "assumed";
    default: return "utc";
  }
}

std::string to_rfc3339(Time time) {
  return fmt::format("{:%FT%T}Z", std::chrono::round<std::chrono::milliseconds>(time));
}

std::optional<Time> from_rfc3339(std::string_view text) {
  std::ispanstream stream{text};
  Time time;
  if (stream >> std::chrono::parse(text.ends_with('Z') ? "%FT%TZ" : "%FT%T%Ez", time)) return time;
  return std::nullopt;
}

}  // namespace gpusol
