#include "agent/routes.hpp"

#include "agent/history_routes.hpp"
#include "agent/parameters.hpp"
#include "agent/present_routes.hpp"
#include "agent/refusal.hpp"
#include "base/strings.hpp"
#include "os/heap.hpp"
#include "views/html/agent_page.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

HttpResponse no_frame() {
  return refusal(503, "The agent has no current frame: it is starting, or the driver holds it up");
}

HttpResponse no_history() {
  return refusal(404, "This agent keeps no history. Start it with --history FILE");
}

HttpResponse text_or_none(const FrameBroadcaster::Text& text, std::string_view type) {
  return text ? HttpResponse{.type = type, .body = *text} : no_frame();
}

}  // namespace

HttpResponse Routes::live(const HttpRequest& request) {
  const auto recent = to_integer<std::size_t>(request.parameter("recent", "1"));
  const std::string follow = request.parameter("follow", "true");
  if (!recent || (follow != "true" && follow != "false"))
    return refusal(400, "Give 'recent' a number of frames, and 'follow' true or false");
  if (!broadcaster_->is_current()) return no_frame();
  return {.type = "application/x-ndjson",
          .stream = std::bind_front(&FrameBroadcaster::stream, broadcaster_, *recent, follow == "true",
                                    access_.may_see_arguments(request))};
}

HttpResponse Routes::recording(const HttpRequest& request) {
  if (!source_->facts().has_past) return no_history();
  if (!recording_slots_.try_acquire_for(2500ms))
    return refusal(503, "Too many clients are reading the history. Try again");
  const std::shared_ptr<void> slot{nullptr, [this](void*) {
                                     return_free_memory();
                                     recording_slots_.release();
                                   }};
  HttpResponse response = recording_answer(*source_, request);
  if (response.stream) response.stream = [slot, stream = response.stream](const Send& send) { stream(send); };
  return response;
}

HttpResponse Routes::share(SharedAnswers& answers, Seconds life, const SourceRoute& work,
                           const HttpRequest& request) {
  const Seconds wait{to_number(request.parameter("wait", "60")).value_or(-1)};
  if (!(wait >= 0s && wait <= 1h)) return refusal(400, "Give 'wait' a number of seconds, up to 3600");
  source_->await_start();
  const std::string key = answer_key_of(request) + version_of_input(*settings_, *source_);
  return answers.get(key, life, wait, [this, work, request](const std::stop_token& stop) {
    return work({*settings_, *source_, request, stop});
  });
}

HttpResponse Routes::past(SharedAnswers& answers, const SourceRoute& work, const HttpRequest& request) {
  const SourceFacts facts = source_->facts();
  return facts.has_past ? share(answers, facts.answer_life, work, request) : no_history();
}

HttpResponse Routes::pause(const HttpRequest& request) {
  if (pauses_ == nullptr || !request.peer || !access_.may_pause(request))
    return refusal(
        403, "Only root, the agent's user and its --pause-group may do that, and only over its Unix socket");
  const Seconds span{to_number(request.parameter("seconds", "")).value_or(-1)};
  const bool until_exit = request.parameter("until", "") == "exit";
  if (!until_exit && !(span >= 0s && span <= CounterPauses::max_span))
    return refusal(400, "Give a span of up to 24 hours");
  const Released what = request.parameter("driver", "") == "true" ? Released::Driver : Released::Counters;
  const auto paused =
      until_exit ? pauses_->pause_until_exit(what, request.peer->pid) : pauses_->pause_for(what, span);
  return paused ? HttpResponse{.body = "ok\n"} : refusal(503, paused.error());
}

HttpResponse Routes::route(const HttpRequest& request) {
  const std::string& path = request.path;
  if (const std::string reason = access_.foreign_origin(request); !reason.empty())
    return refusal(403, reason);
  if (request.method == "POST" && path == "/api/v1/pause") return pause(request);
  if (request.method != "GET" && request.method != "HEAD")
    return {.status = 405, .body = "Only GET is answered.\n", .headers = {{"Allow", "GET, HEAD"}}};
  if (auto file = agent_file(path)) return {.type = file->type, .body = std::move(file->content)};
  if (path == "/healthz")
    return broadcaster_ == nullptr || broadcaster_->is_current() ? HttpResponse{.body = "ok\n"} : no_frame();
  if (!access_.may_read(request)) {
    return {.status = 401,
            .body = "Send the agent's token, as 'Authorization: Bearer TOKEN'.\n",
            .headers = {{"WWW-Authenticate", "Bearer"}}};
  }
  if (path == "/api/v1/about") return about_answer(*settings_, source_->facts());
  if (path == "/api/v1/fleet") return share(maps_, {}, fleet_answer, request);
  if (path == "/api/v1/history") return past(details_, history_answer, request);
  if (path == "/api/v1/report") return past(details_, report_answer, request);
  if (path == "/api/v1/usage")
    return past(ledgers_, std::bind_front(&LedgerRoutes::usage, &ledger_routes_), request);
  if (path == "/api/v1/plan")
    return past(ledgers_, std::bind_front(&LedgerRoutes::plan, &ledger_routes_), request);
  if (path == "/api/v1/frame" && (broadcaster_ == nullptr || !scope_of(request).is_all())) {
    source_->await_start();
    return frame_answer(*source_, request, access_.may_see_arguments(request));
  }
  return route_own_frames(request);
}

HttpResponse Routes::route_own_frames(const HttpRequest& request) {
  const std::string& path = request.path;
  if (path != "/metrics" && path != "/api/v1/frame" && path != "/api/v1/live" && path != "/api/v1/recording")
    return refusal(404, "There is no such path. /api/v1/openapi.json lists them");
  if (broadcaster_ == nullptr)
    return refusal(404, "This server shows a fleet. Ask a node's own agent for that");
  if (path == "/metrics")
    return text_or_none(broadcaster_->metrics_text(), "text/plain; version=0.0.4; charset=utf-8");
  if (path == "/api/v1/frame")
    return text_or_none(broadcaster_->frame_text(access_.may_see_arguments(request)), "application/json");
  return path == "/api/v1/live" ? live(request) : recording(request);
}

HttpResponse Routes::answer(const HttpRequest& request) {
  HttpResponse response = route(request);
  response.headers.insert({{"Cache-Control", "no-store"},
                           {"Content-Security-Policy",
                            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                            "img-src data:; frame-ancestors 'none'"},
                           {"Cross-Origin-Resource-Policy", "same-origin"},
                           {"X-Content-Type-Options", "nosniff"}});
  return response;
}

}  // namespace gpusol
