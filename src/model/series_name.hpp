#pragma once

#include <string>

namespace gpusol {

struct SeriesName {
  std::string name;
  double divisor;  ///< From the frame's unit to the base unit.
};

/// What Prometheus calls a row of the catalogue: "power_w" becomes PREFIX_power_watts.
SeriesName series_for(std::string_view prefix, std::string_view key);

}  // namespace gpusol
