#pragma once

#include "sources/logs/options.hpp"
#include "sources/selection.hpp"

namespace gpusol {

/// "250ms", "1.5s", "1h30m" or "7d". A bare number is seconds.
std::optional<Seconds> parse_duration(std::string_view text);

/// A date and time, "-2h" for that long before `now`, or "90s" for that long after the first frame.
Result<TimeBound> parse_time_bound(std::string_view text, const LogOptions& options, Time now);

}  // namespace gpusol
