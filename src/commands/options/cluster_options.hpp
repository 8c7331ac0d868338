#pragma once

#include "commands/options/values.hpp"

namespace gpusol {

/// For the commands that estimate a deployment.
inline constexpr auto cluster_options = std::to_array<Option>({
    {"gpus-per-machine", "N",
     "How many GPUs share one machine's fast link, such as NVLink (default 8, or 72 for GB200 and GB300)"},
    {"network", "GB/S",
     "The bandwidth that each GPU has to other machines (default 50, which is 400 Gbit/s)"},
});

inline Result<double> parse_network_rate(std::string_view text) {
  const double rate = parse_positive(text).value_or(0);
  if (rate < 0.01 || rate > 1e5) return failure("give gigabytes a second, from 0.01 to 100000");
  return rate;
}

}  // namespace gpusol
