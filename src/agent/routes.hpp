#pragma once

#include <semaphore>

#include "agent/access.hpp"
#include "agent/counter_pauses.hpp"
#include "agent/frame_broadcaster.hpp"
#include "agent/history_recorder.hpp"

namespace gpusol {

/// Answers an agent's requests, from many threads at once. docs/openapi.json describes them.
class Routes {
 public:
  /// All must outlive it. `history` is null when none is kept.
  Routes(const AgentSettings& settings, Access access, FrameBroadcaster& broadcaster, CounterPauses& pauses,
         HistoryRecorder* history)
      : settings_{&settings},
        access_{std::move(access)},
        broadcaster_{&broadcaster},
        pauses_{&pauses},
        history_{history} {}

  HttpResponse answer(const HttpRequest& request);

 private:
  HttpResponse route(const HttpRequest& request);
  HttpResponse live(const HttpRequest& request);
  HttpResponse read_from_history(const HttpRequest& request);
  HttpResponse pause(const HttpRequest& request);

  const AgentSettings* settings_;
  Access access_;
  FrameBroadcaster* broadcaster_;
  CounterPauses* pauses_;
  HistoryRecorder* history_;
  /// Reading the history takes time and memory, so the others wait their turn.
  std::counting_semaphore<> history_slots_{2};
};

}  // namespace gpusol
