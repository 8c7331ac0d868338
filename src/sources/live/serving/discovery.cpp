#include "sources/live/serving/discovery.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "os/net/http_client.hpp"
#include "sources/live/host/process_tree.hpp"
#include "sources/live/host/workload_tracker.hpp"
#include "sources/live/serving/server_command_line.hpp"

namespace gpusol {
namespace {

class Search {
 public:
  Search(const std::string& procfs, std::span<const int> named_ports)
      : procfs_{procfs}, table_{procfs}, named_ports_{named_ports} {
    table_.start_round({});
  }

  // The process that started the server, and its engine.
  std::pair<int, std::string_view> launcher_above(int pid, bool by_command) {
    const std::vector<int> chain = ancestry(table_, pid);
    std::pair<int, std::string_view> by_title;
    for (auto at = chain.begin(); by_command && at != chain.end(); ++at) {
      const ServerCommandLine launch{arguments_of(*at)};
      const auto parent = std::next(at);
      if (const auto engine = launch.engine(); !engine.empty()) {
        // Forked workers keep their parent's command line.
        if (parent == chain.end() || arguments_of(*parent) != arguments_of(*at)) return {*at, engine};
      } else if (const auto titled = launch.engine_of_title();
                 !titled.empty() && parent != chain.end() && user_of(*parent) == user_of(*at)) {
        by_title = {*parent, titled};
      }
    }
    for (const int ancestor : named_ports_.empty() ? std::vector<int>{} : chain) {
      if (std::ranges::any_of(listeners(ancestor).value_or(std::vector<Listener>{}),
                              [&](const Listener& socket) { return is_named(ancestor, socket); }))
        return {ancestor, by_title.second};
    }
    return by_title;
  }

  // Nothing for a program that only has an engine inside, and serves nobody.
  std::optional<DiscoveredServer> sight(int launcher, std::string_view engine) {
    const ServerCommandLine launch{arguments_of(launcher)};
    const int pid = engine == "tgi" ? router_of(launcher) : launcher;
    DiscoveredServer discovered{.server = {.id = tree_id(pid), .engine = std::string{engine}, .pid = pid},
                                .launcher = launcher,
                                .is_in_own_network = is_in_own_network(pid)};
    if (engine == "llama.cpp" && is_under_ollama(launcher)) {
      discovered.server.engine = "ollama";
      discovered.server.problem =
          "Ollama starts this llama-server without metrics, and has no setting for them, so only its GPUs "
          "and "
          "processes are shown";
      return discovered;
    }
    const auto& sockets = listeners(pid);
    if (!sockets) {
      discovered.server.problem = fmt::format(
          "its sockets cannot be seen: {}. Run gpusol as its user or as root, or name it with --server",
          describe_errno(sockets.error()));
      return discovered;
    }
    auto chosen =
        std::ranges::find_if(*sockets, [&](const Listener& socket) { return is_named(pid, socket); });
    for (const int port : {to_integer(launch.option({"--port", "-p"})).value_or(0), usual_port(engine)}) {
      if (chosen == sockets->end()) chosen = std::ranges::find(*sockets, port, &Listener::port);
    }
    // The one port of a program that only has an engine inside may be its job's rendezvous.
    if (sockets->size() == 1 && !launch.engine().empty()) chosen = sockets->begin();
    if (chosen != sockets->end()) {
      discovered.listener = *chosen;
    } else if (launch.engine().empty() && sockets->empty()) {
      return std::nullopt;
    } else {
      discovered.server.problem =
          sockets->empty()
              ? "it listens on no TCP port yet"
              : fmt::format(
                    "none of its ports ({}) is known to be its API. It may still be starting; else name the "
                    "port with --server",
                    fmt::join(*sockets | std::views::transform(&Listener::port) | std::views::take(8), ", "));
    }
    return discovered;
  }

 private:
  const std::string& arguments_of(int pid) {
    const auto [entry, is_new] = arguments_.try_emplace(pid);
    if (is_new) entry->second = read_file(table_.path(pid, "cmdline"), 1U << 16U).value_or("");
    return entry->second;
  }

  const SystemResult<std::vector<Listener>>& listeners(int pid) {
    const auto [entry, is_new] = listeners_.try_emplace(pid);
    if (is_new) entry->second = listeners_of(table_.path(pid, ""));
    return entry->second;
  }

  bool is_under_ollama(int pid) {
    return std::ranges::any_of(ancestry(table_, pid), [this](int ancestor) {
      return ServerCommandLine{arguments_of(ancestor)}.is_ollama();
    });
  }

  std::optional<uid_t> user_of(int pid) {
    auto* entry = table_.find(pid);
    return entry != nullptr ? table_.details(*entry).uid : std::nullopt;
  }

  [[nodiscard]] bool is_in_own_network(int pid) const {
    return is_same_file(table_.path(pid, "ns/net"), "/proc/self/ns/net");
  }

  [[nodiscard]] bool is_named(int pid, const Listener& socket) const {
    return std::ranges::contains(named_ports_, socket.port) && is_in_own_network(pid);
  }

  // TGI's launcher starts the process that listens beside those on the GPUs.
  int router_of(int launcher) {
    ChildFinder child_finder{procfs_};
    child_finder.start_round();
    for (const int child : child_finder.children(launcher)) {
      if (arguments_of(child).contains("text-generation-router")) return child;
    }
    return launcher;
  }

  std::string procfs_;
  ProcessTable table_;
  std::span<const int> named_ports_;
  std::map<int, std::string> arguments_;
  std::map<int, SystemResult<std::vector<Listener>>> listeners_;
};

void add_process(Server& server, const Process& process) {
  server.gpu_pids.push_back(process.pid);
  server.workload = process.workload;
  for (const GpuUse& use : process.gpus) {
    if (!std::ranges::contains(server.gpus, use.id)) server.gpus.push_back(use.id);
  }
}

}  // namespace

std::vector<DiscoveredServer> find_servers(const Frame& frame, const std::string& procfs, bool by_command,
                                           std::span<const int> named_ports) {
  Search search{procfs, named_ports};
  std::map<int, std::optional<DiscoveredServer>> by_launcher;
  for (const Process& process : frame.processes | std::views::filter(&Process::resolved)) {
    const auto [launcher, engine] = search.launcher_above(process.pid, by_command);
    if (launcher == 0) continue;
    const auto [entry, is_new] = by_launcher.try_emplace(launcher);
    auto& discovered = entry->second;
    if (is_new) discovered = search.sight(launcher, engine);
    if (discovered) add_process(discovered->server, process);
  }
  std::vector<DiscoveredServer> discovered_servers;
  for (auto& discovered : by_launcher | std::views::values) {
    if (!discovered) continue;
    if (const auto& listener = discovered->listener) {
      Server& server = discovered->server;
      const Url url{listener->address, listener->port};
      server.url = url.text();
      // Every container can have the same address.
      server.id =
          discovered->is_in_own_network ? url.authority() : fmt::format("{}:{}", server.workload, url.port);
    }
    discovered_servers.push_back(*std::move(discovered));
  }
  return discovered_servers;
}

}  // namespace gpusol
