#include "sources/engines/histogram.hpp"

namespace gpusol {

Reading quantile_between(const Buckets& before, const Buckets& after, double share) {
  if (after.empty()) return {};
  // An engine lists no buckets until its first request.
  if (!before.empty() && before.size() != after.size()) return Missing::CounterReset;
  const auto grown = [&](std::size_t at) {
    return after[at].second - (before.empty() ? 0 : before[at].second);
  };
  const double total = grown(after.size() - 1);
  if (total <= 0) return total == 0 ? Missing::NoRequests : Missing::CounterReset;
  double bound = 0;
  double below = 0;
  for (std::size_t at = 0; at < after.size(); ++at) {
    if (grown(at) >= share * total)
      return bound + ((after[at].first - bound) * ((share * total) - below) / (grown(at) - below));
    bound = after[at].first;
    below = grown(at);
  }
  return Missing::OutOfRange;
}

}  // namespace gpusol
