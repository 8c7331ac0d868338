#pragma once

#include <deque>

#include "analysis/series/downsampled_series.hpp"
#include "analysis/thresholds.hpp"
#include "model/frame.hpp"

namespace gpusol {

namespace signal {
enum Serving : std::uint8_t {
  OutputRate,
  PromptRate,
  Running,
  Waiting,
  KvCache,
  FirstToken,
  PerToken,
  Preemptions,
  PrefixHits,
  InputLen,
  OutputLen,

  // Flags, which are 0 or 100.
  Queue,
  CacheShort,     ///< Requests are preempted, or wait beside a full cache.
  QueueWithRoom,  ///< They wait although the cache has room.
  ServingCount
};

inline constexpr std::size_t serving_charted_count = Preemptions + 1;
}  // namespace signal

/// A server over some time, and over the part of it with requests.
struct ServerLoad {
  SignalStats<signal::ServingCount> all, active;
};

struct ServerSeries {
  std::string node;
  Server server;  ///< As it was last described.
  Time last_seen;
  std::string gpu_name;  ///< Empty unless its GPUs are whole, and of one known kind.

  DownsampledSeries<signal::serving_charted_count> downsampled;
  ServerLoad whole;

  void add(const Frame& frame, const Server& latest, const Thresholds& limits, std::size_t max_cells);

  /// The last minute.
  [[nodiscard]] ServerLoad recent() const;

 private:
  std::deque<ServerLoad> recent_;
};

}  // namespace gpusol
