#pragma once

#include <ranges>
#include <vector>

#include "analysis/series/time_grid.hpp"

namespace gpusol {

/// A signal of some cells in each of `count` equal parts of a span. A part without samples is empty.
std::vector<Rollup> parts_of(const auto& cells, std::size_t signal, const Span& span, std::size_t count) {
  std::vector<Rollup> result(count);
  const TimeGrid grid{span, count};
  const auto is_earlier = [&](const auto& cell) { return cell.span.to < span.from; };
  for (auto cell = std::ranges::partition_point(cells, is_earlier); cell != cells.end(); ++cell) {
    const Rollup& rollup = cell->signals[signal];
    if (!rollup.empty())
      grid.spread(cell->span, [&](std::size_t part, double share) { result[part].add(rollup, share); });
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
