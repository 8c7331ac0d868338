#pragma once

#include <semaphore>

#include "agent/access.hpp"
#include "agent/frame_broadcaster.hpp"
#include "agent/history_recorder.hpp"
#include "agent/leases.hpp"

namespace gpusol {

/// Answers an agent's requests, from many threads at once. docs/openapi.json describes them.
class Routes {
 public:
  /// All must outlive it. `history` is null when none is kept.
  Routes(const Request& settings, Access access, FrameBroadcaster& broadcaster, Leases& leases,
         HistoryRecorder* history)
      : settings_{&settings},
        access_{std::move(access)},
        broadcaster_{&broadcaster},
        leases_{&leases},
        history_{history} {}

  HttpResponse answer(const HttpRequest& request);

 private:
  HttpResponse route(const HttpRequest& request);
  HttpResponse live(const HttpRequest& request);
  HttpResponse look_back(const HttpRequest& request);
  HttpResponse pause(const HttpRequest& request);

  const Request* settings_;
  Access access_;
  FrameBroadcaster* broadcaster_;
  Leases* leases_;
  HistoryRecorder* history_;
  /// Reading the history takes time and memory, so the others wait their turn.
  std::counting_semaphore<> history_turns_{2};
};

}  // namespace gpusol
