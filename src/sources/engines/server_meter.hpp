#pragma once

#include <deque>

#include "base/time.hpp"
#include "sources/engines/server_totals.hpp"

namespace gpusol {

/// Turns a server's totals into rates and means. docs/ceiling.md says over what time each is taken.
class ServerMeter {
 public:
  /// No rate is taken over less than about `interval`.
  explicit ServerMeter(Seconds interval) : interval_{interval} {}

  /// `time` is on any clock that does not go back.
  ServerReadings update(Seconds time, const ServerTotals& now);

  /// Whether the last totals were lower than those before, as after a restart.
  [[nodiscard]] bool was_reset() const { return was_reset_; }

 private:
  struct Sample {
    Seconds time;
    ServerTotals totals;
  };

  [[nodiscard]] const Sample& sample_before(Seconds span) const;

  Seconds interval_;
  std::deque<Sample> samples_;
  bool was_reset_ = false;
};

/// Adds what the metrics say about the settings.
void add_settings(const ServerTotals& totals, ServerSettings& settings);

}  // namespace gpusol
