#pragma once

#include "app/request.hpp"

namespace gpusol {

/// "250ms", "1.5s", "1h30m" or "7d". A bare number is seconds.
std::optional<Seconds> span_in(std::string_view text);

/// A date and time, "-2h" for that long before `now`, or "90s" for that long after the first frame.
Result<Moment> parse_moment(std::string_view text, const LogOptions& options, Time now);

}  // namespace gpusol
