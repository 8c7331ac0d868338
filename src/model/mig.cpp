#include "model/mig.hpp"

#include <charconv>
#include <cmath>

#include "model/peaks.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

constexpr int max_compute_slices = 7;
constexpr double memory_slices = 8;

struct Profile {
  int compute_slices = 0;  ///< 0 when the name has no profile.
  int memory_gb = 0;
};

// "3g.40gb" in "NVIDIA H100 80GB HBM3 MIG 1c.3g.40gb+me".
Profile profile_in(std::string_view name) {
  const auto mark = name.rfind("g.");
  Profile profile;
  if (mark == std::string_view::npos || mark == 0) return profile;
  std::from_chars(&name[mark - 1], &name[mark], profile.compute_slices);
  std::from_chars(name.begin() + mark + 2, name.end(), profile.memory_gb);
  return profile;
}

// 0 when it is not known.
int compute_slices_of(std::string_view card) {
  if (card.ends_with("A30") || card.contains("RTX PRO 6000")) return 4;
  return card.empty() || card.contains("RTX") ? 0 : max_compute_slices;
}

// A profile's name rounds its memory, which is always a whole number of eighths.
Reading memory_share(const Gpu& gpu, const Profile& profile) {
  const Peaks* peaks = find_peaks(gpu.name);
  const Reading card_gb = gpu.readings.memory_total_bytes.times(1 / gibibyte)
                              .or_else(peaks != nullptr ? Reading{peaks->sheet.memory_gb} : Reading{});
  if (card_gb.value_or(0) <= 0 || profile.memory_gb <= 0) return Missing::NoKnownPeak;
  return std::round(profile.memory_gb / *card_gb * memory_slices) / memory_slices;
}

Reading sum_over_slices(const Gpu& gpu, GpuField field, const auto& weight_of) {
  Reading sum = 0.0;
  for (const auto& slice : gpu.slices) {
    const Reading weight = weight_of(profile_in(slice.name));
    sum = sum + (weight ? (slice.readings.*field).times(*weight) : weight);
  }
  return sum;
}

}  // namespace

double share_of_card(const Gpu& gpu, const Slice& slice) {
  int listed = 0;
  for (const Slice& other : gpu.slices) {
    const int size = profile_in(other.name).compute_slices;
    if (size == 0) return 1 / static_cast<double>(gpu.slices.size());
    listed += size;
  }
  return 1.0 * profile_in(slice.name).compute_slices / std::max(listed, compute_slices_of(gpu.name));
}

void add_slice_total(Gpu& gpu) {
  GpuReadings& card = gpu.readings;
  int listed = 0;
  for (const auto& slice : gpu.slices) {
    const int size = profile_in(slice.name).compute_slices;
    if (size == 0) return;
    listed += size;
  }
  const int whole = listed == max_compute_slices ? listed : compute_slices_of(gpu.name);
  const bool may_hide_slices =
      card.tensor_pct == Missing::NotVisible || card.tensor_pct == Missing::NotSupported;
  if (has_counters(card) || listed > whole || (listed < whole && may_hide_slices)) return;

  const auto compute_share = [whole](const Profile& own) {
    return Reading{1.0 * own.compute_slices / whole};
  };
  const auto cache_share = [&gpu](const Profile& own) { return memory_share(gpu, own); };
  for (const auto field : counter_fields) {
    const bool goes_with_memory = field == &GpuReadings::dram_pct || field == &GpuReadings::l2_pct;
    card.*field = plausible(goes_with_memory ? sum_over_slices(gpu, field, cache_share)
                                             : sum_over_slices(gpu, field, compute_share),
                            Unit::Percent);
  }
  card.memory_used_bytes = card.memory_used_bytes.or_else(
      sum_over_slices(gpu, &GpuReadings::memory_used_bytes, [](const Profile&) { return Reading{1.0}; }));
  gpu.sol_source = gpu.slices.front().sol_source;
}

}  // namespace gpusol
