#include "agent/routes.hpp"

#include <malloc.h>

#include "agent/history_routes.hpp"
#include "base/strings.hpp"
#include "views/html/agent_page.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

HttpResponse no_frame() {
  return refusal(503, "The agent has no current frame: it is starting, or the driver holds it up");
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

HttpResponse Routes::read_from_history(const HttpRequest& request) {
  if (history_ == nullptr) return refusal(404, "This agent keeps no history. Start it with --history FILE");
  if (!history_slots_.try_acquire_for(2500ms))
    return refusal(503, "Too many are reading the history. Try again");
  const std::shared_ptr<void> slot{nullptr, [this](void*) {
                                     ::malloc_trim(0);
                                     history_slots_.release();
                                   }};
  history_->flush();
  HttpResponse response = answer_from_history(*settings_, request, broadcaster_->now());
  if (response.stream) response.stream = [slot, stream = response.stream](const Send& send) { stream(send); };
  return response;
}

HttpResponse Routes::pause(const HttpRequest& request) {
  if (!request.peer || !access_.may_pause(request))
    return refusal(403, "That is for root, the agent's user and its --pause-group, over its Unix socket");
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
  if (path == "/healthz") return broadcaster_->is_current() ? HttpResponse{.body = "ok\n"} : no_frame();
  if (!access_.may_read(request)) {
    return {.status = 401,
            .body = "Send the agent's token, as 'Authorization: Bearer TOKEN'.\n",
            .headers = {{"WWW-Authenticate", "Bearer"}}};
  }
  if (path == "/metrics")
    return text_or_none(broadcaster_->metrics_text(), "text/plain; version=0.0.4; charset=utf-8");
  if (path == "/api/v1/frame")
    return text_or_none(broadcaster_->frame_text(access_.may_see_arguments(request)), "application/json");
  if (path == "/api/v1/live") return live(request);
  if (std::ranges::contains(history_paths, path)) return read_from_history(request);
  return refusal(404, "There is no such path. /api/v1/openapi.json lists them");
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
