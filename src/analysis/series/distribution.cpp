#include "analysis/series/distribution.hpp"

#include <utility>

namespace gpusol {
namespace {

std::uint32_t bin_of(double value) {
  // Nothing is measured this finely, and one bin for all of it bounds their number.
  if (value != 0 && std::abs(value) < 1e-6) return 1;
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 45U);
}

std::size_t home_of(std::uint32_t bin) { return (bin * 2'654'435'769U) >> 16U; }

}  // namespace

Distribution::Bin& Distribution::Values::slot_for(double value) {
  const std::uint32_t bin = bin_of(value);
  for (std::size_t slot = home_of(bin);; ++slot) {
    Bin& found = bins[slot & (bins.size() - 1)];
    if (found.weight == Seconds::zero() || bin_of(found.highest) == bin) return found;
  }
}

void Distribution::Values::grow() {
  const auto old = std::exchange(bins, std::vector<Bin>(std::max(8UZ, bins.size() * 2)));
  for (const Bin& bin : old) {
    if (bin.weight > Seconds::zero()) slot_for(bin.highest) = bin;
  }
}

void Distribution::Values::start_run(double value) {
  if (run_weight > Seconds::zero()) {
    if (bins_in_use * 2UZ >= bins.size()) grow();
    Bin& bin = slot_for(run_value);
    if (bin.weight == Seconds::zero()) {
      ++bins_in_use;
      bin.highest = run_value;
    }
    bin.highest = std::max(bin.highest, run_value);
    bin.weight += run_weight;
  }
  run_value = value;
  run_weight = {};
  // This run's bin is needed a sample later, which leaves the time to fetch it.
  if (!bins.empty()) __builtin_prefetch(&bins[home_of(bin_of(value)) & (bins.size() - 1)]);
}

Reading Distribution::quantile(double share) const {
  if (rollup().empty()) return reason_;
  std::vector<Bin> bins = values_->bins;
  bins.emplace_back(values_->run_value, values_->run_weight);
  std::ranges::sort(bins, {}, &Bin::highest);

  const Seconds wanted = rollup().covered() * share * (1 - 1e-12);  // The sums round differently.
  Seconds seen{};
  for (const auto& bin : bins) {
    seen += bin.weight;
    if (seen >= wanted) return bin.highest;
  }
  return rollup().max();
}

}  // namespace gpusol
