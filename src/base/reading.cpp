#include "base/reading.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpusol {
namespace {

constexpr auto reason_names = std::to_array<std::string_view>({"not-in-source",
                                                               "not-supported",
                                                               "no-permission",
                                                               "in-use",
                                                               "out-of-range",
                                                               "gpu-lost",
                                                               "stalled",
                                                               "warming-up",
                                                               "interval-too-short",
                                                               "counter-reset",
                                                               "stuck-at-zero",
                                                               "read-failed",
                                                               "turned-off",
                                                               "no-limit",
                                                               "not-visible",
                                                               "not-separable",
                                                               "samples-lost",
                                                               "no-known-peak",
                                                               "not-installed",
                                                               "no-requests",
                                                               "none-seen",
                                                               "asleep",
                                                               "needs-rocm-profiler",
                                                               "needs-reset"});
static_assert(reason_names.size() == std::to_underlying(last_reason) + 1);

}  // namespace

std::string_view name_of(Missing reason) { return reason_names.at(std::to_underlying(reason)); }

Missing missing_named(std::string_view name) {
  const auto* found = std::ranges::find(reason_names, name);
  return found == reason_names.end() ? Missing::NotInSource
                                     : static_cast<Missing>(found - reason_names.begin());
}

}  // namespace gpusol
