#pragma once

#include "analysis/ceiling/roofline.hpp"
#include "analysis/series/run_series.hpp"

namespace gpusol {

/// A running server against what it could attain, over the time in which it had requests.
struct ServerCeiling {
  std::string node, server;
  std::vector<std::string> gpus;
  std::string problem;  ///< Why it has no ceiling.

  Reading input_len, output_len, concurrency, output_tokens_per_s;
  Reading mfu_pct, mbu_pct;
  Reading max_batch;
  double computed_share = 1;               ///< Of its prompts.
  Reading attainable_prompt_tokens_per_s;  ///< Only of an engine that generates nothing.
  Reading cost_per_million_tokens;         ///< Of output, over all the time.
  std::string currency;
  std::optional<Ceiling> at_concurrency, at_full_batch;
  std::optional<Ceiling> at_full_cache;  ///< If its limit on requests were lifted.

  /// The observed rate, as a share of the attainable one at that concurrency.
  [[nodiscard]] Reading attained_pct() const {
    return at_concurrency ? output_tokens_per_s.times(100 / at_concurrency->attainable.output_tokens_per_s)
                          : Reading{};
  }
};

ServerCeiling ceiling_of(const ServerSeries& series, const ServerLoad& load, const Thresholds& limits);

/// Over the whole run, or over the last minute for the servers of the last frame.
std::vector<ServerCeiling> ceilings_of(const RunSeries& series, bool only_recent);

/// Where a GPU's meters would stand at the ceiling. Counters go by its own clock, and the ceiling by the
/// datasheet's.
struct SolMarks {
  Reading compute_pct, memory_pct;
};
SolMarks marks_for(const Gpu& gpu, std::span<const ServerCeiling> ceilings);

}  // namespace gpusol
