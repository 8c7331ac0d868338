#include "sources/live/nvidia/routes/route.hpp"

namespace gpusol::nvidia {

void serve_route(Route& route, Channel parent) {
  const auto request = std::make_unique<RouteRequest>();
  for (;;) {
    auto size = parent.receive(*request, steady_now() + std::chrono::milliseconds{250});
    if (!size) {
      route.tend();
      continue;
    }
    // After a slow start, only the newest request still has a frame waiting for it.
    for (auto newer = size; newer && size != 0U; newer = parent.receive(*request, steady_now())) size = newer;
    if (size == 0U) return;

    const auto wanted = std::span{request->gpus}.first(request->count);
    route.keep_only(wanted);
    for (const auto& gpu : wanted) {
      RouteReply reply{.tick = request->tick, .uuid = gpu.uuid};
      route.read(gpu, reply);
      parent.send(reply, reply.size());
    }
  }
}

}  // namespace gpusol::nvidia
