#include "analysis/plan/slot_series.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpusol::planning {
namespace {

constexpr std::uint16_t no_value = 0xffff;
constexpr std::size_t codes_per_decade = 3500;
constexpr Slot stretch_slots = node_stretch / slot_length;
constexpr double no_sum = -1;

// Decimal steps, so that a round load such as 2.4 stays on its side of a rule's limit.
const std::vector<double>& code_values() {
  static const auto values = [] {
    std::vector<double> all{0};
    for (int exponent = -8; exponent <= 8; ++exponent) {
      for (const auto& [from, to, step] : {std::array{1000, 2000, 1}, {2000, 5000, 2}, {5000, 10'000, 5}}) {
        for (int digits = from; digits < to; digits += step)
          all.push_back(digits * 1e8 / std::pow(10, 8 - exponent));
      }
    }
    return all;
  }();
  return values;
}

std::uint16_t encoded(Reading value) {
  if (!value) return no_value;
  const auto& values = code_values();
  if (*value < values[1]) return *value < values[1] / 2 ? 0 : 1;
  std::size_t decade = 1;
  while (decade + codes_per_decade < values.size() && values[decade + codes_per_decade] <= *value)
    decade += codes_per_decade;
  const double digits = std::min(*value / values[decade] * 1000, 10'000.0);
  const double code = std::min({digits - 1000, digits / 2, 1500 + (digits / 5)});
  return static_cast<std::uint16_t>(std::min<std::size_t>(decade + std::lround(code), values.size() - 1));
}

Reading decoded(std::uint16_t code) { return code == no_value ? Reading{} : code_values()[code]; }

}  // namespace

void Series::open(Slot slot) {
  store_open_sums();
  open_first_ = slot - (((slot % stretch_slots) + stretch_slots) % stretch_slots);
  open_sums_.assign(stretch_slots, no_sum);
}

void Series::store_open_sums() {
  if (width_ > 1) {
    store_coarsely(open_first_, open_sums_);
    return;
  }
  for (Slot slot = open_first_; const double sum : open_sums_) {
    if (sum >= 0 && slot == end_ && static_cast<float>(sum) == run_value_) {
      ++end_;
    } else if (sum >= 0) {
      store(slot, sum);
    }
    ++slot;
  }
}

void Series::finish() {
  store_open_sums();
  open_sums_ = std::vector<double>{};
}

void Series::spread_runs() {
  std::vector<std::uint16_t> codes;
  codes.reserve(end_ - first_);
  for (Slot slot = first_; slot < end_; ++slot) codes.push_back(encoded(at(slot)));
  codes_ = std::move(codes);
  runs_ = std::vector<Run>{};
  run_value_ = NAN;
}

void Series::coarsen() {
  if (width_ > 1 || std::cmp_less(codes_.size(), slots_per_day)) return;
  std::vector<double> sums;
  sums.reserve(codes_.size());
  for (const std::uint16_t code : std::exchange(codes_, {})) sums.push_back(decoded(code).value_or(no_sum));
  width_ = slots_per_hour;
  end_ = first_;
  store_coarsely(first_, sums);
}

void Series::make_room() {
  const Slot size = (end_ - first_ + width_ - 1) / width_;
  if (std::cmp_equal(size, codes_.size())) return;
  // Doubling would leave up to half of a fleet's memory unused.
  if (std::cmp_greater(size, codes_.capacity())) codes_.reserve((size * 9 / 8) + 64);
  codes_.resize(size, no_value);
}

void Series::store_coarsely(Slot slot, std::span<const double> sums) {
  while (!sums.empty()) {
    const Slot hour = std::max<Slot>(0, slot - first_) / slots_per_hour;
    double highest = no_sum;
    double highest_late = no_sum;
    for (; !sums.empty() && slot < first_ + ((hour + 1) * slots_per_hour); ++slot, sums = sums.subspan(1)) {
      if (sums.front() < 0) continue;
      const bool is_late = slot < end_;
      double& kept = is_late ? highest_late : highest;
      kept = std::max(kept, sums.front());
      sum_ += sums.front();
      count_ += is_late ? 0 : 1;
      end_ = std::max(end_, slot + 1);
    }
    if (highest < 0 && highest_late < 0) continue;
    make_room();
    // The part of a node that comes late is added to its hour's highest, which errs on the safe side.
    std::uint16_t& code = codes_[hour];
    code = encoded(std::max(highest, decoded(code).value_or(0) + std::max(0.0, highest_late)));
  }
}

void Series::store(Slot slot, double value) {
  if (first_ == end_) first_ = end_ = slot;
  if (!runs_.empty() && (slot < end_ || std::cmp_greater(runs_.size(), 16 + ((end_ - first_) / 16))))
    spread_runs();
  if (codes_.empty()) {
    if (slot > end_) runs_.emplace_back(end_, Reading{});
    // Sums of the same parts differ in their last bits.
    run_value_ = static_cast<float>(value);
    const Reading rounded = run_value_;
    if (runs_.empty() || runs_.back().value != rounded) runs_.emplace_back(slot, rounded);
    end_ = slot + 1;
    return;
  }
  if (slot == end_ && codes_.size() < codes_.capacity()) {
    codes_.push_back(encoded(value));
    ++end_;
    return;
  }
  if (slot < first_) codes_.insert(codes_.begin(), std::exchange(first_, slot) - slot, no_value);
  end_ = std::max(end_, slot + 1);
  make_room();
  codes_[slot - first_] = encoded(decoded(codes_[slot - first_]).value_or(0) + value);
}

Curve Series::curve() const {
  Curve points(end_ - first_);
  auto next = points.begin();
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    const Slot end = run + 1 == runs_.end() ? end_ : run[1].start;
    for (Slot slot = run->start; run->value && slot < end; ++slot) *next++ = {slot, *run->value};
  }
  const auto& values = code_values();
  for (Slot slot = first_; const std::uint16_t code : codes_) {
    const Slot end = std::min(end_, slot + width_);
    for (; code != no_value && slot < end; ++slot) *next++ = {slot, values[code]};
    slot = end;
  }
  points.erase(next, points.end());
  return points;
}

Reading Series::look_up(Slot slot) const {
  return codes_.empty() ? std::ranges::upper_bound(runs_, slot, {}, &Run::start)[-1].value
                        : decoded(codes_[width_ > 1 ? (slot - first_) / slots_per_hour : slot - first_]);
}

}  // namespace gpusol::planning
