#pragma once

#include <ostream>

#include "base/reading.hpp"

namespace gpusol {

inline std::ostream& operator<<(std::ostream& out, Reading reading) {
  return reading ? out << *reading : out << name_of(reading.reason());
}

}  // namespace gpusol
