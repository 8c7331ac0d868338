#pragma once

#include <deque>
#include <optional>

#include "sources/logs/row.hpp"

// In a table without a GPU column, the rows go round the GPUs in turn. docs/logs.md says how they are
// counted.
namespace gpusol {

struct RoundSize {
  std::size_t gpus = 1;
  std::optional<Seconds> pause;  ///< A step in time above this lies between two rounds.
  bool has_times = false;
};

/// From the log's first rows. `given` is what the user says.
Result<RoundSize> find_round_size(const std::deque<Row>& rows, std::optional<std::size_t> given);

/// Nothing unless both have a time.
std::optional<Seconds> step_between(const Row& before, const Row& after);

/// About 0 for two samples of one GPU in a row, whose memory and temperature change slowly. 1 is a GiB or 10
/// °C.
double unlikeness(const Row& left, const Row& right);

}  // namespace gpusol
