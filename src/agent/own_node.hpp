#pragma once

#include "agent/fleet_source.hpp"
#include "agent/frame_broadcaster.hpp"
#include "agent/history_recorder.hpp"

namespace gpusol {

/// The agent's own node as a fleet of one. Its past is the history, or without one the files that it serves.
class OwnNode final : public FleetSource {
 public:
  /// All must outlive it. `history` is null when none is kept.
  OwnNode(const AgentSettings& settings, FrameBroadcaster& broadcaster, HistoryRecorder* history)
      : settings_{&settings}, broadcaster_{&broadcaster}, history_{history} {}

  SourceFacts facts() override;
  FleetState state() override;
  Result<Notices> read(const PastQuery& query, const PastFrameHandler& use) override;

 private:
  const AgentSettings* settings_;
  FrameBroadcaster* broadcaster_;
  HistoryRecorder* history_;
};

}  // namespace gpusol
