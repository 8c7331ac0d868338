#pragma once

#include <cstddef>
#include <span>

namespace gpusol {

/// Starts to load the object into the processor's cache. It pays where a fleet's GPUs take turns, since what
/// is kept of each has left the cache by its next turn.
void prefetch(const auto& object) {
  constexpr std::size_t cache_line = 64;
  const auto bytes = std::as_bytes(std::span{&object, 1});
  for (std::size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(&bytes[at]);
}

}  // namespace gpusol
