#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"

namespace gpusol {

/// A time, or a span since the first frame.
using TimeBound = std::variant<Time, Seconds>;

/// The part of a source that is wanted.
struct Selection {
  std::vector<std::string> devices;  ///< Empty for all.
  std::optional<TimeBound> from, to;
  std::optional<Seconds> duration;
  std::optional<std::uint64_t> count;
};

}  // namespace gpusol
