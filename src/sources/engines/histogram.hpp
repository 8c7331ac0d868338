#pragma once

#include <vector>

#include "base/reading.hpp"

namespace gpusol {

/// Prometheus's buckets: each upper bound in rising order, with the count of all values up to it.
using Buckets = std::vector<std::pair<double, double>>;

/// The value that a share of what came between two looks did not pass, taking a bucket's values to be spread
/// evenly. It is missing if it lies beyond the last finite bound.
Reading quantile_between(const Buckets& before, const Buckets& after, double share);

}  // namespace gpusol
