#pragma once

#include "analysis/series/signal_stats.hpp"

namespace gpusol {

/// A span of time in equal parts. Every chart's points are put on one.
struct TimeGrid {
  Span span;
  std::size_t count;

  /// Calls `add(part, share)` for each part that `cell` overlaps, with the share of the cell's time that lies
  /// in that part.
  void spread(const Span& cell, const auto& add) const {
    const Seconds width = span.length() / static_cast<double>(count);
    const Span shared = cell.within(span);
    if (shared.empty() || width <= Seconds::zero()) return;
    const Seconds from = shared.from - span.from;
    const Seconds to = shared.to - span.from;
    const auto edge = [width](std::size_t part) { return width * static_cast<double>(part); };
    for (auto part = static_cast<std::size_t>(from / width); part < count && edge(part) < to; ++part) {
      const Seconds overlap = std::min(to, edge(part + 1)) - std::max(from, edge(part));
      // Rounding at a shared edge must not spread a cell into the next part.
      if (overlap > 1e-6 * std::min(width, cell.length())) add(part, overlap / cell.length());
    }
  }
};

}  // namespace gpusol
