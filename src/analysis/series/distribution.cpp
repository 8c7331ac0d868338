#include "analysis/series/distribution.hpp"

#include <utility>

namespace gpusol {

std::uint32_t Distribution::bin_of(double value) {
  // Nothing is measured this finely, and one bin for all of it bounds their number.
  return value != 0 && std::abs(value) < 1e-6 ? 1 : leading_bits(value);
}

void Distribution::start(double value, Seconds weight) {
  values_ = std::make_unique<Values>(Bin{value, weight});
  values_->rollup.add(value, weight);
}

Distribution::Bin& Distribution::Values::slot_for(double value) {
  const std::uint32_t bin = bin_of(value);
  const std::size_t stride = ((bin * 2'654'435'769U) >> 16U) | 1U;
  for (std::size_t slot = bin;; slot += stride) {
    Bin& found = bins[slot & (bins.size() - 1)];
    if (std::isnan(found.highest) || bin_of(found.highest) == bin) return found;
  }
}

void Distribution::Values::grow() {
  detours = 0;
  for (const Bin& bin : std::exchange(bins, std::vector<Bin>(bins.size() * 2))) {
    if (!std::isnan(bin.highest)) slot_for(bin.highest) = bin;
  }
}

void Distribution::Values::add_elsewhere(Bin sample) {
  constexpr std::size_t slots_for_eight_doublings = 1024;
  if (bins_in_use * 4UZ >= bins.size() * 3 || (++detours > 1000 && bins.size() < slots_for_eight_doublings))
    grow();
  Bin& bin = slot_for(sample.highest);
  if (std::isnan(bin.highest)) {
    ++bins_in_use;
    bin = sample;
  } else {
    bin.add(sample);
  }
}

Reading Distribution::quantile(double share) const {
  if (rollup().empty()) return reason_;
  std::vector<Bin> bins = values_->bins;
  bins.push_back(values_->latest);
  std::erase_if(bins, [](const Bin& bin) { return bin.weight <= Seconds::zero(); });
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
