#pragma once

#include "model/frame.hpp"

namespace gpusol {

/// Gives a MIG card that has no counters of its own the sum of its slices', each weighted by its
/// share of the card. What no slice has counts as idle. But where the card's counters are
/// `NotVisible`, or `NotSupported` as in early recordings, there may be other slices, and there is a
/// total only if these fill the card.
void add_slice_total(Gpu& gpu);

/// By its part of the multiprocessors. Where a name does not tell, all slices are alike.
double share_of_card(const Gpu& gpu, const Slice& slice);

}  // namespace gpusol
