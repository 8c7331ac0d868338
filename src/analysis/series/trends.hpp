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
    std::size_t first_point = 0;
    /// For each of the figures, from `first_point` on. Those of other subjects are empty.
    std::vector<std::vector<Rollup>> points;
  };

  /// Past this, no further subject is taken in.
  static constexpr std::size_t max_cells = 250'000;

  /// The step is the shortest round one that gives no more points than that.
  Trends(Span span, std::size_t max_points, std::vector<Figure> figures);

  /// In the order of time.
  void add(const Frame& frame);

  [[nodiscard]] Time from() const { return grid_.span.from; }
  [[nodiscard]] std::chrono::seconds step() const { return step_; }
  [[nodiscard]] std::size_t point_count() const { return grid_.count; }
  [[nodiscard]] const std::vector<Figure>& figures() const { return figures_; }
  [[nodiscard]] const std::map<std::pair<Subject, std::string>, Series>& series() const { return series_; }
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  void add(const Frame& frame, const SubjectRow& row, std::size_t point, double share);

  std::chrono::seconds step_;
  TimeGrid grid_{};
  std::vector<Figure> figures_;
  std::map<std::pair<Subject, std::string>, Series> series_;
  std::size_t cells_ = 0;
  bool is_complete_ = true;
};

}  // namespace gpusol
