#pragma once

#include <semaphore>

#include "agent/access.hpp"
#include "agent/counter_pauses.hpp"
#include "agent/frame_broadcaster.hpp"
#include "agent/ledger_routes.hpp"
#include "agent/question.hpp"
#include "agent/shared_answers.hpp"

namespace gpusol {

/// Answers the requests to `serve`, from many threads at once. docs/openapi.json describes them.
class Routes {
 public:
  /// All must outlive it. A fleet's server has no frames of its own, and so neither of the last two.
  Routes(const AgentSettings& settings, Access access, FleetSource& source,
         FrameBroadcaster* broadcaster = nullptr, CounterPauses* pauses = nullptr)
      : settings_{&settings},
        access_{std::move(access)},
        source_{&source},
        broadcaster_{broadcaster},
        pauses_{pauses} {}

  /// For any number of HTTP servers, which must end before this does.
  HttpHandler handler() { return std::bind_front(&Routes::answer, this); }

 private:
  using SourceRoute = std::function<HttpResponse(const Question&)>;

  HttpResponse answer(const HttpRequest& request);
  HttpResponse route(const HttpRequest& request);
  HttpResponse route_own_frames(const HttpRequest& request);
  HttpResponse live(const HttpRequest& request);
  HttpResponse recording(const HttpRequest& request);
  HttpResponse pause(const HttpRequest& request);
  HttpResponse past(SharedAnswers& answers, const SourceRoute& work, const HttpRequest& request);
  HttpResponse share(SharedAnswers& answers, Seconds life, const SourceRoute& work,
                     const HttpRequest& request);

  const AgentSettings* settings_;
  Access access_;
  FleetSource* source_;
  FrameBroadcaster* broadcaster_;
  CounterPauses* pauses_;
  /// Streaming the history takes time and memory, so the others wait their turn.
  std::counting_semaphore<> recording_slots_{2};
  LedgerRoutes ledger_routes_;
  // Each kind has threads of its own, so that a long plan holds up neither the map nor a chart.
  SharedAnswers maps_{{.max_life = Seconds{2}}};
  SharedAnswers details_{{.workers = 2}};
  SharedAnswers ledgers_{{.workers = 1}};
};

}  // namespace gpusol
