#include "base/time.hpp"

#include <fmt/chrono.h>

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

}  // namespace gpusol
