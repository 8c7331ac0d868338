#include "analysis/distribution.hpp"

#include <vector>

namespace gpusol {
namespace {

std::uint32_t bin_of(double value) {
  // Nothing is measured this finely, and one bin for all of it bounds their number.
  if (value != 0 && std::abs(value) < 1e-6) return 1;
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 45U);
}

}  // namespace

void Distribution::start_run(double value) {
  if (run_weight_ > Seconds::zero()) {
    Bin& bin = bins_.try_emplace(bin_of(run_value_), run_value_, Seconds{}).first->second;
    bin.highest = std::max(bin.highest, run_value_);
    bin.weight += run_weight_;
  }
  run_value_ = value;
  run_weight_ = {};
}

Reading Distribution::quantile(double share) const {
  if (rollup_.empty()) return reason_;
  std::vector<Bin> bins{{.highest = run_value_, .weight = run_weight_}};
  for (const auto& entry : bins_) bins.push_back(entry.second);
  std::ranges::sort(bins, {}, &Bin::highest);

  const Seconds wanted = rollup_.covered() * share * (1 - 1e-12);  // The sums round differently.
  Seconds seen{};
  for (const auto& bin : bins) {
    seen += bin.weight;
    if (seen >= wanted) return bin.highest;
  }
  return rollup_.max();
}

}  // namespace gpusol
