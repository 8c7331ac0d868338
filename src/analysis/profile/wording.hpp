#pragma once

#include "analysis/profile/profile.hpp"

namespace gpusol::profiling {

/// "4.2 µs", "176 ms" or "12.9 s".
std::string time_text(Reading ns);

/// "19.3 MB"
std::string bytes_text(Reading bytes);

/// "a, b and c"
std::string listed(std::span<const std::string> items);

/// "host to device"
std::string_view direction_text(Direction direction);

/// "a fix saves at most 57 ms a step, or 32%". Empty for a finding without a saving.
std::string saving_text(const ProfileFinding& finding);

}  // namespace gpusol::profiling
