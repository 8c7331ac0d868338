#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/prefetch.hpp"
#include "model/rollup.hpp"

namespace gpusol {

/// The time-weighted distribution of one metric, in memory that does not grow with the samples.
///
/// Values that share an exponent and seven leading bits fall into one bin, and the bin answers with
/// the highest of them. So a quantile is a value that occurred, at most 0.8% above the true one, and
/// exact for whole numbers up to 256.
class Distribution {
 public:
  void add(Reading reading, Seconds weight) {
    if (!reading) {
      if (reading.reason() != Missing::NotInSource) reason_ = reading.reason();
      return;
    }
    if (values_) {
      values_->add(*reading, weight);
    } else {
      start(*reading, weight);
    }
  }

  /// Of a period: its extremes count as such, and only its mean counts for the quantiles.
  void add(const Rollup& period) {
    add(period.mean(), period.covered());
    if (values_) values_->rollup.add(period, 0);
  }

  /// These start to load what `add` will need. `prefetch_bin` waits for the sums, so call it later.
  void prefetch_sums() const {
    if (values_) prefetch(*values_);
  }
  void prefetch_bin() const {
    if (values_) __builtin_prefetch(&values_->first_choice(values_->latest.highest));
  }

  [[nodiscard]] const Rollup& rollup() const {
    static const Rollup none;
    return values_ ? values_->rollup : none;
  }

  /// Why the latest sample without a value had none.
  [[nodiscard]] Missing reason() const { return reason_; }

  /// The lowest value that the metric stayed at or under for `share` of the time.
  [[nodiscard]] Reading quantile(double share) const;

 private:
  struct Bin {
    double highest = std::numeric_limits<double>::quiet_NaN();  ///< NaN in a free slot.
    Seconds weight{};

    void add(Bin other) {
      highest = std::max(highest, other.highest);
      weight += other.weight;
    }
  };

  struct Values {
    Bin& first_choice(double value) { return bins[leading_bits(value) & (bins.size() - 1)]; }

    // A sample waits for the next one, which leaves the time to fetch its bin.
    void add(double value, Seconds weight) {
      rollup.add(value, weight);
      const Bin earlier = std::exchange(latest, {value, weight});
      Bin& bin = first_choice(earlier.highest);
      __builtin_prefetch(&first_choice(value));
      if (leading_bits(bin.highest) == leading_bits(earlier.highest)) {
        bin.add(earlier);
      } else {
        add_elsewhere(earlier);
      }
    }

    [[gnu::noinline]] void add_elsewhere(Bin sample);
    Bin& slot_for(double value);
    void grow();

    Bin latest;
    Rollup rollup;
    // An open hash table, in which a bin's first choice is its own number. This is the hottest path of
    // reading a log, so the table grows until most bins have their first choice.
    std::vector<Bin> bins = std::vector<Bin>(4);
    std::uint32_t bins_in_use = 0;
    std::uint32_t detours = 0;  ///< Look-ups that went past the first choice, since it last grew.
  };

  static std::uint32_t leading_bits(double value) {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 45U);
  }
  static std::uint32_t bin_of(double value);
  [[gnu::noinline]] void start(double value, Seconds weight);

  std::unique_ptr<Values> values_;  ///< Most metrics of most sources never have any.
  Missing reason_ = Missing::NotInSource;
};

}  // namespace gpusol
