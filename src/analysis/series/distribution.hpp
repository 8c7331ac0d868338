#pragma once

#include <cstdint>
#include <memory>
#include <vector>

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
    if (!values_) values_ = std::make_unique<Values>();
    Values& values = *values_;
    values.rollup.add(*reading, weight);
    // Readings often repeat, and then need no look-up.
    if (*reading != values.run_value) values.start_run(*reading);
    values.run_weight += weight;
  }

  /// Of a period: its extremes count as such, and only its mean counts for the quantiles.
  void add(const Rollup& period) {
    add(period.mean(), period.covered());
    if (values_) values_->rollup.add(period, 0);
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
    double highest = 0;
    Seconds weight{};  ///< Zero in a free slot.
  };

  struct Values {
    Bin& slot_for(double value);
    void grow();
    void start_run(double value);

    Rollup rollup;
    double run_value = 0;
    Seconds run_weight{};
    std::size_t bins_in_use = 0;
    // An open hash table. This is the hottest path of reading a log, and a map's nodes doubled its cost.
    std::vector<Bin> bins;
  };

  std::unique_ptr<Values> values_;  ///< Most metrics of most sources never have any.
  Missing reason_ = Missing::NotInSource;
};

}  // namespace gpusol
