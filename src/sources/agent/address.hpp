#pragma once

#include <vector>

#include "base/time.hpp"
#include "os/net/http_client.hpp"

namespace gpusol {

inline constexpr int agent_port = 8079;

/// Where this user's agent puts its socket, and its history.
std::string own_agent_socket();
std::string own_history_file();

/// How a command may use agents.
struct AgentOptions {
  enum class Use : std::uint8_t {
    None,
    Counters,  ///< It samples by itself, and takes from the agent what it cannot read.
    Frames,
  };

  Use use = Use::None;
  std::vector<Url> remotes;  ///< Without any, the local agent is used if one runs.
  std::string socket;        ///< Empty for the usual places.
  std::string token, ca_file;

  std::string request = "/api/v1/live?recent=1";
  bool follows = true;          ///< The reply has no end, and a broken one is asked for again.
  bool awaits_remotes = false;  ///< One that cannot be reached at first is no error.

  /// A call for each remote agent, or else one for each local socket that is there, the user's own first.
  [[nodiscard]] std::vector<HttpCall> calls(const std::string& path) const;
};

/// The socket's path, or the URL's host and port.
std::string agent_name(const HttpCall& call);

}  // namespace gpusol
