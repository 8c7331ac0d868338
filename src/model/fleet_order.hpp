#pragma once

#include <chrono>

namespace gpusol {

/// A fleet's source may give one node's frames of this long in a row, and then the next node's. In a large
/// fleet that saves most of the time, since a node's figures stay in the processor's cache. Such stretches
/// are counted from 1970.
inline constexpr std::chrono::hours node_stretch{2};

}  // namespace gpusol
