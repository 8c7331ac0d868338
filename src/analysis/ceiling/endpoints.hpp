#pragma once

#include "analysis/ceiling/server_ceiling.hpp"

namespace gpusol {

/// What the search for inference servers found in one frame.
struct Endpoints {
  Frame frame;
  std::vector<ServerCeiling> ceilings;
  bool searched = true;

  /// The GPU processes that belong to no server, each with the reason.
  [[nodiscard]] std::vector<std::pair<const Process*, std::string_view>> others() const {
    std::vector<std::pair<const Process*, std::string_view>> found;
    for (const Process& process : frame.processes) {
      if (std::ranges::any_of(frame.servers, [&](const Server& server) {
            return std::ranges::contains(server.gpu_pids, process.pid);
          }))
        continue;
      std::string_view reason =
          "neither it nor a parent process is a known inference engine with an open port. If it is a server, "
          "name it with --server";
      if (!process.resolved)
        reason = "it is not visible from here. Run gpusol in the host's PID namespace, or use --server";
      found.emplace_back(&process, searched ? reason : "--no-discovery turns the search off");
    }
    return found;
  }
};

}  // namespace gpusol
