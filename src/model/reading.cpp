#include "model/reading.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpusol {
namespace {

constexpr auto names =
    std::to_array<std::string_view>({"not-in-source", "not-supported",      "no-permission",
                                     "in-use",        "out-of-range",       "gpu-lost",
                                     "stalled",       "warming-up",         "interval-too-short",
                                     "counter-reset", "stuck-at-zero",      "read-failed",
                                     "turned-off",    "no-limit",           "not-visible",
                                     "not-separable", "samples-lost",       "no-known-peak",
                                     "not-installed", "no-requests",        "none-seen",
                                     "asleep",        "needs-rocm-profiler"});
static_assert(names.size() == std::to_underlying(last_reason) + 1);

}  // namespace

std::string_view name_of(Missing reason) { return names.at(std::to_underlying(reason)); }

Missing missing_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? Missing::NotInSource : static_cast<Missing>(found - names.begin());
}

}  // namespace gpusol
