#pragma once

#include "model/frame.hpp"
#include "sources/live/serving/sockets.hpp"

namespace gpusol {

/// A server that GPU processes belong to.
struct DiscoveredServer {
  Server server;  ///< With its engine, processes and GPUs. Without a listener, its problem says why.
  std::optional<Listener> listener;
  int launcher = 0;  ///< The process whose command line has the settings.
  bool is_in_own_network = true;
};

/// Looks at the frame's processes and their parents. It only reads /proc, and contacts nothing.
///
/// A process counts only if it or a parent is an engine's by its command line, or listens on one of
/// `named_ports`. Other GPU jobs listen too, and an HTTP request can break their rendezvous.
std::vector<DiscoveredServer> find_servers(const Frame& frame, const std::string& procfs, bool by_command,
                                           std::span<const int> named_ports);

}  // namespace gpusol
