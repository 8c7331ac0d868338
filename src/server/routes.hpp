#pragma once

#include <semaphore>

#include "server/access.hpp"
#include "server/history_keeper.hpp"
#include "server/hub.hpp"
#include "server/leases.hpp"

namespace gpusol {

/// Answers an agent's requests, from many threads at once. docs/openapi.json describes them.
class Routes {
 public:
  /// All must outlive it. `history` is null when none is kept.
  Routes(const Request& settings, Access access, Hub& hub, Leases& leases, HistoryKeeper* history)
      : settings_{&settings}, access_{std::move(access)}, hub_{&hub}, leases_{&leases}, history_{history} {}

  HttpResponse answer(const HttpRequest& request);

 private:
  HttpResponse route(const HttpRequest& request);
  HttpResponse live(const HttpRequest& request);
  HttpResponse look_back(const HttpRequest& request);
  HttpResponse pause(const HttpRequest& request);

  const Request* settings_;
  Access access_;
  Hub* hub_;
  Leases* leases_;
  HistoryKeeper* history_;
  /// Reading the history takes time and memory, so the others wait their turn.
  std::counting_semaphore<> history_turns_{2};
};

}  // namespace gpusol
