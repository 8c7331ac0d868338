#pragma once

#include <deque>
#include <span>

#include "model/frame.hpp"

namespace gpusol {

/// A job's figures of the last minute, for the job to put beside its loss.
class RecentFigures {
 public:
  /// `gpus` are the ids of the job's GPUs and slices.
  void add(const Frame& frame, std::span<const std::string> gpus);

  /// "gpus=8 busy_pct=97.5 …" over the frames that reach into the last `window`. A figure that was not read
  /// is left out. Empty before the first frame.
  [[nodiscard]] std::string text(Seconds window) const;

 private:
  struct Figure {
    std::string_view key;
    double value;
    Seconds weight;
  };
  struct Moment {
    Seconds length;
    std::size_t gpus = 0;
    std::vector<Figure> figures;
  };

  std::deque<Moment> moments_;
  Seconds length_{};
};

}  // namespace gpusol
