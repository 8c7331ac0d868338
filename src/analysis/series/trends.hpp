#pragma once

#include <map>

#include "analysis/series/time_grid.hpp"
#include "model/period.hpp"

namespace gpusol {

/// Some figures of every subject, on one grid of times.
class Trends {
 public:
  struct Figure {
    Subject subject;
    std::size_t column;
  };

  struct Series {
    std::string label;
    std::optional<int> index;  ///< Of a GPU.
    std::size_t first_point = 0;
    /// For each of the figures, from `first_point` on. Those of other subjects are empty.
    std::vector<std::vector<Rollup>> points;
  };

  struct Key {
    Subject subject;
    std::string node, id;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  /// Past this, no further subject is taken in.
  static constexpr std::size_t max_cells = 250'000;

  /// The step is the shortest round one that gives no more points than that, and is at least `min_step`.
  Trends(Span span, std::size_t max_points, std::vector<Figure> figures, std::chrono::seconds min_step = {});

  /// Each node's in the order of time.
  void add(const Frame& frame);

  /// The step that the frames can fill. Where it is longer than `step`, they are too coarse for this grid.
  [[nodiscard]] std::chrono::seconds true_step() const;

  /// The share of the frames' time that is coarser than the grid.
  [[nodiscard]] double coarse_share() const;

  /// Whether `min_step` has made the step longer than the span would.
  [[nodiscard]] bool is_coarsened() const { return is_coarsened_; }

  [[nodiscard]] Time from() const { return grid_.span.from; }
  [[nodiscard]] Time to() const { return grid_.span.to; }
  [[nodiscard]] std::chrono::seconds step() const { return step_; }
  [[nodiscard]] std::size_t point_count() const { return grid_.count; }
  [[nodiscard]] const std::vector<Figure>& figures() const { return figures_; }
  [[nodiscard]] const std::map<Key, Series>& series() const { return series_; }
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  void add(const Frame& frame, const SubjectRow& row, std::size_t point, double share);

  std::chrono::seconds step_;
  TimeGrid grid_{};
  std::vector<Figure> figures_;
  std::map<Key, Series> series_;
  std::size_t cells_ = 0;
  bool is_complete_ = true, is_coarsened_;
  Seconds covered_{};
  std::map<std::chrono::seconds, Seconds> coarse_;  ///< The time of frames that need a longer step, by that.
};

}  // namespace gpusol
