#pragma once

#include <vector>

#include "analysis/series/signal_stats.hpp"

namespace gpusol {

/// The unbroken stretches in which a condition held for long enough, and for three samples.
class Episodes {
 public:
  explicit Episodes(double shortest_s) : shortest_{shortest_s} {}

  void add(bool holds, const Span& sample) {
    const bool follows = !open_.empty() && sample.from - open_.to < sample.length();
    if (samples_ > 0 && !(holds && follows)) close();
    if (!holds) return;
    open_.add(sample);
    ++samples_;
  }

  /// Lets the stretch that lasts begin at an earlier time, if there is one.
  void reach_back(Time from) {
    if (!open_.empty()) open_.add({from, from});
  }

  /// The stretch that lasts until the latest sample, however short. Empty when there is none.
  [[nodiscard]] Span latest() const { return open_; }

  /// The same, if it is long enough.
  [[nodiscard]] Span ongoing() const { return samples_ >= 3 && open_.length() >= shortest_ ? open_ : Span{}; }

  /// In the order of time. Of very many, the longest.
  [[nodiscard]] std::vector<Span> all() const {
    auto spans = closed_;
    if (!ongoing().empty()) spans.push_back(open_);
    return spans;
  }

 private:
  static constexpr std::size_t max_kept = 2000;

  void close() {
    if (!ongoing().empty()) closed_.push_back(open_);
    if (closed_.size() > max_kept) closed_.erase(std::ranges::min_element(closed_, {}, &Span::length));
    open_ = {};
    samples_ = 0;
  }

  Seconds shortest_;
  std::vector<Span> closed_;
  Span open_;
  std::size_t samples_ = 0;
};

}  // namespace gpusol
