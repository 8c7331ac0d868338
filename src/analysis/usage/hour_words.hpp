#pragma once

#include "base/number_format.hpp"

// The words that agree with a number of GPU-hours, as `rounded` writes it.
namespace gpusol {

inline std::string_view gpu_hour_noun(Reading hours) {
  return rounded(hours) == "1" ? "GPU-hour" : "GPU-hours";
}
inline std::string gpu_hour_words(Reading hours) {
  return rounded(hours).append(" ").append(gpu_hour_noun(hours));
}
inline std::string_view was_or_were(Reading hours) { return rounded(hours) == "1" ? "was" : "were"; }

}  // namespace gpusol
