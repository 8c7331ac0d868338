#pragma once

#include <vector>

#include "analysis/live/live_analyzer.hpp"

namespace gpusol {

/// A GPU or slice that is held while nothing runs on it.
struct IdleHold {
  std::string id;
  Span span;
  bool began_unseen;  ///< It was so in the first frame already.
};

/// A frame, with what was made of it then.
struct Snapshot {
  Frame frame;
  std::vector<Finding> findings;
  std::vector<ServerCeiling> ceilings;
  std::vector<IdleHold> idle;
  std::vector<Fault> faults;
};

/// What a screen can look back on. It gets coarser with age, and does not grow with time.
class Timeline {
 public:
  /// It keeps each node's latest snapshot, and as many earlier ones as fit in `snapshot_bytes`.
  Timeline(Thresholds limits, std::size_t snapshot_bytes)
      : analyzer_{std::move(limits)}, snapshot_bytes_{snapshot_bytes} {}

  void add(const Frame& frame);

  /// Makes a snapshot of the frame that was added last for its node.
  void keep(Frame frame);

  /// The node's last snapshot up to that time, or else its first. With another node's name, that of
  /// the next node in order. Null before there is any.
  [[nodiscard]] const Snapshot* at(const std::string& node, Time time) const;

  /// The first after that time, or null.
  [[nodiscard]] const Snapshot* after(const Snapshot& snapshot, Time time) const;

  /// Each node's last snapshot up to that time.
  [[nodiscard]] std::vector<const Snapshot*> all_at(Time time) const {
    std::vector<const Snapshot*> all;
    all.reserve(snapshots_.size());
    for (const auto& [node, snapshots] : snapshots_) all.push_back(at(node, time));
    return all;
  }

  [[nodiscard]] std::size_t node_count() const { return snapshots_.size(); }
  [[nodiscard]] const std::string& node_after(const std::string& node) const;

  /// One of a GPU's charted signals in each of `count` equal parts of a span.
  [[nodiscard]] std::vector<Rollup> parts(const Snapshot& of, const std::string& gpu, signal::Gpu signal,
                                          const Span& span, std::size_t count) const;

 private:
  using Cells = std::vector<SignalStats<signal::charted_count>>;

  /// The recent past, finer than the series of a long run has it.
  struct Recent {
    Cells samples, coarse;
  };

  LiveAnalyzer analyzer_;
  std::size_t snapshot_bytes_;
  std::map<std::string, std::vector<Snapshot>> snapshots_;  ///< By node, in the order of time.
  std::unordered_map<std::string, Recent> recent_;
};

}  // namespace gpusol
