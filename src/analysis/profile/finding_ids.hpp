#pragma once

#include <array>
#include <string_view>

namespace gpusol::profiling {

/// The ids that a profile's findings can have, beside those that it shares with a report.
inline constexpr auto own_finding_ids =
    std::to_array<std::string_view>({"copy-bound", "unfused", "unexplained-idle"});

}  // namespace gpusol::profiling
