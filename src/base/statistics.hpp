#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

namespace gpusol {

/// The lowest of the values that at least that share of them does not pass, so always one that occurred.
/// There must be a value. With another `order`, "lowest" goes by that.
template <class Values, class Order = std::less<>>
auto quantile(Values values, double share, Order order = {}) {
  const auto rank = static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(values.size())));
  const auto place = values.begin() + std::max<std::ptrdiff_t>(0, rank - 1);
  std::nth_element(values.begin(), place, values.end(), order);
  return *place;
}

/// The middle value, or the higher of the two in the middle. There must be a value.
template <class Values>
auto median(Values values) {
  return quantile(std::move(values), 0.5, std::greater{});
}

}  // namespace gpusol
