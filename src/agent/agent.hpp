#pragma once

#include "agent/earlier_idleness.hpp"
#include "agent/notifier.hpp"
#include "agent/own_node.hpp"
#include "agent/routes.hpp"
#include "sources/live/live_options.hpp"
#include "sources/selection.hpp"
#include "sources/source_log.hpp"

namespace gpusol {

/// Sets up memory and signals for a process that has a thread for each client. Call it before any starts.
void prepare_process_for_clients();

/// Takes frames, keeps them, and answers requests about them.
class Agent {
 public:
  /// All must outlive it. `history` is null when none is kept. `is_loopback` is of the address that it
  /// listens on.
  Agent(const AgentSettings& settings, const Log& log, HistoryRecorder* history, bool is_loopback);

  /// For any number of HTTP servers, which must end before the agent does.
  HttpHandler handler() { return routes_.handler(); }

  /// Publishes this machine's frames until a stop is asked for. An error is a mistake in the options.
  Result<> watch_machine(LiveOptions options, const Selection& selection);

  /// Moves from `frame`. For a frame that is not this machine's, it waits until the history has room.
  void publish(Frame& frame);

 private:
  const AgentSettings* settings_;
  HistoryRecorder* history_;
  FrameBroadcaster broadcaster_;
  CounterPauses pauses_;
  OwnNode node_;
  Routes routes_;
  SourceStatusLog status_log_;
  EarlierIdleness earlier_idleness_;
  std::optional<Notifier> notifier_;
};

}  // namespace gpusol
