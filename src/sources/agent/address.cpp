#include "sources/agent/address.hpp"

#include <algorithm>

#include <sys/stat.h>
#include <unistd.h>

#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr const char* system_folder = "/run/gpusol";
constexpr const char* socket_name = "/agent.sock";

// Only root can make that folder, or give it to a service's user.
bool is_trusted(const std::string& socket, uid_t user) {
  struct stat folder{};
  return user == 0 || user == ::geteuid() ||
         (socket == std::string{system_folder} + socket_name && ::stat(system_folder, &folder) == 0 &&
          folder.st_uid == user);
}

std::string state_folder() {
  if (const std::string state = variable("XDG_STATE_HOME"); !state.empty()) return state + "/gpusol";
  return ::geteuid() == 0 || variable("HOME").empty() ? "/var/lib/gpusol"
                                                      : variable("HOME") + "/.local/state/gpusol";
}

}  // namespace

std::string own_agent_socket() {
  const std::string runtime = variable("XDG_RUNTIME_DIR");
  // Root's agent is for everyone, also when it is started from a login.
  if (::geteuid() == 0 && (runtime.empty() || runtime.starts_with("/run/user/")))
    return std::string{system_folder} + socket_name;
  // A home folder may be shared between machines, and a socket cannot be.
  return runtime.empty() ? fmt::format("{}/agent-{}.sock", state_folder(), host_name())
                         : runtime + "/gpusol" + socket_name;
}

std::string own_history_file() { return state_folder() + "/history.db"; }

std::vector<HttpCall> AgentOptions::calls(const std::string& path) const {
  std::vector<HttpCall> all;
  for (Url url : remotes) {
    url.path += path;
    all.push_back({.url = std::move(url), .timeout = 6s, .token = token, .ca_file = ca_file});
  }
  if (!all.empty()) return all;
  for (const std::string& place :
       socket.empty() ? std::vector{own_agent_socket(), std::string{system_folder} + socket_name}
                      : std::vector{socket}) {
    if (!exists(place) || std::ranges::contains(all, place, &HttpCall::socket)) continue;
    all.push_back(
        {.url = {"localhost", 80, path}, .timeout = 3s, .socket = place, .trusts = [place](uid_t user) {
           return is_trusted(place, user);
         }});
  }
  return all;
}

std::string agent_name(const HttpCall& call) {
  return call.socket.empty() ? call.url.authority() : call.socket;
}

}  // namespace gpusol
