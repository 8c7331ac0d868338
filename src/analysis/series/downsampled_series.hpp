#pragma once

#include <ranges>
#include <vector>

#include "analysis/series/signal_stats.hpp"

namespace gpusol {

/// A signal of some tallies in each of `count` equal parts of a span. A part without samples is empty.
std::vector<Rollup> parts_of(const auto& cells, std::size_t signal, const Span& span, std::size_t count) {
  std::vector<Rollup> result(count);
  const Seconds width = span.length() / static_cast<double>(count);
  if (width <= Seconds::zero()) return result;
  const auto is_earlier = [&](const auto& cell) { return cell.span.to < span.from; };
  for (const auto& cell :
       std::ranges::subrange{std::ranges::partition_point(cells, is_earlier), cells.end()}) {
    const Span shared = cell.span.within(span);
    if (shared.empty() || cell.signals[signal].empty()) continue;
    const Seconds from = shared.from - span.from;
    const Seconds to = shared.to - span.from;
    const auto edge = [width](std::size_t part) { return width * static_cast<double>(part); };
    for (auto part = static_cast<std::size_t>(from / width); part < count && edge(part) < to; ++part) {
      const Seconds overlap = std::min(to, edge(part + 1)) - std::max(from, edge(part));
      // Rounding at a shared edge must not spread a cell into the next part.
      if (overlap > 1e-6 * std::min(width, cell.span.length()))
        result[part].add(cell.signals[signal], overlap / cell.span.length());
    }
  }
  return result;
}

/// Signals over time, in cells that widen as the run grows. Each keeps its extremes, so peaks survive.
template <std::size_t Size>
class DownsampledSeries {
 public:
  using Cell = SignalStats<Size>;

  /// Samples come in the order of their time.
  void add(const auto& sample, std::size_t max_cells) {
    if (cells_.empty() || !fits(cells_.back(), sample.span)) {
      while (cells_.size() >= max_cells) widen(max_cells);
      cells_.emplace_back();
    }
    cells_.back().add(sample);
  }

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] Span span() const {
    return cells_.empty() ? Span{} : Span{cells_.front().span.from, cells_.back().span.to};
  }

  [[nodiscard]] std::vector<Rollup> parts(std::size_t signal, const Span& span, std::size_t count) const {
    return parts_of(cells_, signal, span, count);
  }

  [[nodiscard]] Rollup over(std::size_t signal, const Span& span) const {
    return parts(signal, span, 1).front();
  }

 private:
  [[nodiscard]] bool fits(const Cell& cell, const Span& next) const {
    return next.to - cell.span.from <= width_;
  }

  void widen(std::size_t max_cells) {
    while (cells_.size() > max_cells * 3 / 4) {
      width_ = std::max(width_ * 3 / 2, Time::duration{1000});
      std::size_t kept = 0;
      for (std::size_t next = 1; next < cells_.size(); ++next) {
        if (fits(cells_[kept], cells_[next].span)) {
          cells_[kept].add(cells_[next]);
        } else {
          cells_[++kept] = cells_[next];
        }
      }
      cells_.resize(kept + 1);
    }
  }

  std::vector<Cell> cells_;
  Time::duration width_{};
};

}  // namespace gpusol
