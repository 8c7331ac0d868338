#pragma once

#include <map>

#include "analysis/ceiling/server_ceiling.hpp"
#include "analysis/findings/diagnose.hpp"
#include "analysis/report/headline.hpp"

namespace gpusol {

/// All that is said about one frame.
struct Assessment {
  Headline headline;
  std::vector<Finding> findings;
  std::vector<Fault> faults;  ///< Those that stand, the worst first.
  std::vector<ServerCeiling> ceilings;
};

/// Keeps the findings of the moment for a run of frames, node by node.
class LiveAnalyzer {
 public:
  explicit LiveAnalyzer(Thresholds limits) : limits_{std::move(limits)} {}

  void add(const Frame& frame) { nodes_.try_emplace(frame.node, limits_).first->second.series.add(frame); }

  /// For a GPU of a node that was added, which was held and idle before its first frame.
  void resume_idle(const std::string& name, const std::string& gpu, Time since) {
    nodes_.at(name).series.resume_idle(gpu, since);
  }

  /// For a node that was added. They are worked out again once as much time has passed as a load takes to
  /// judge.
  std::span<const Finding> findings(const std::string& name) {
    Node& node = nodes_.at(name);
    if (node.judged_at + to_duration(Seconds{limits_.steady_s}) <= node.series.span().to) {
      node.judged_at = node.judged_at == Time::min() && node.series.span().length().count() < limits_.steady_s
                           ? node.series.span().from
                           : node.series.span().to;
      node.findings = diagnose_recent(node.series);
    }
    return node.findings;
  }

  [[nodiscard]] std::vector<ServerCeiling> ceilings(const std::string& name) const {
    return ceilings_of(series(name), true);
  }

  /// For the frame that was added last for its node.
  [[nodiscard]] std::vector<Fault> faults(const Frame& frame) const {
    return series(frame.node).health().standing(frame);
  }

  /// All that is made of that frame.
  Assessment assess(const Frame& frame) {
    return {headline_of(frame), {std::from_range, findings(frame.node)}, faults(frame), ceilings(frame.node)};
  }

  [[nodiscard]] const RunSeries& series(const std::string& name) const { return nodes_.at(name).series; }

 private:
  struct Node {
    explicit Node(const Thresholds& limits) : series{limits, true} {}

    RunSeries series;
    std::vector<Finding> findings;
    Time judged_at = Time::min();
  };

  Thresholds limits_;
  std::map<std::string, Node> nodes_;
};

}  // namespace gpusol
