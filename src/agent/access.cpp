#include "agent/access.hpp"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"
#include "os/net/url.hpp"

namespace gpusol {
namespace {

std::string host_in(std::string_view authority) {
  return lower_case(parse_url(authority, {.port = 1}, true).value_or(Url{}).host);
}

bool is_address(const std::string& host) {
  in6_addr unused{};
  return ::inet_pton(AF_INET, host.c_str(), &unused) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &unused) == 1;
}

// The time that this takes does not depend on where they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t at = 0; at < given.size(); ++at)
    difference |= static_cast<unsigned char>(given[at] ^ secret[at % secret.size()]);
  return difference == 0;
}

bool is_operator(const HttpRequest& request) {
  return request.peer && (request.peer->user == 0 || request.peer->user == ::geteuid());
}

}  // namespace

Access::Access(const AccessSettings& settings, bool is_loopback)
    : settings_{&settings},
      checks_host_{is_loopback || settings.token.empty()},
      procfs_hides_others_{read_file("/proc/self/mounts").value_or("").contains("hidepid=")},
      own_names_{"localhost", lower_case(host_name()), lower_case(settings.listen_host)} {}

std::string Access::foreign_origin(const HttpRequest& request) const {
  const std::string authority = lower_case(request.header("host"));
  const std::string host = host_in(authority);
  const auto is_allowed = [this](const std::string& name) {
    return std::ranges::contains(settings_->host_names, name);
  };
  // Another site can point a name of its own at this machine, but cannot make an address its own.
  if (!request.peer && checks_host_ && !is_address(host) && !std::ranges::contains(own_names_, host) &&
      !is_allowed(host))
    return "The agent does not answer to that host name. If the name is right, start it with --allow-host "
           "NAME";
  const std::string origin = lower_case(request.header("origin"));
  if (origin.empty() || origin == "http://" + authority || origin == "https://" + authority ||
      is_allowed(host_in(origin)))
    return {};
  return "A web page from another address may not read the agent. Behind a proxy, start it with --allow-host "
         "NAME";
}

bool Access::may_read(const HttpRequest& request) const {
  if (request.peer || settings_->token.empty()) return true;
  const std::string authorization = request.header("authorization");
  if (equals_ignoring_case(word_at(authorization, 0), "bearer"))
    return is_same_secret(trim(std::string_view{authorization}.substr(6)), settings_->token);
  // A browser can set no header on a WebSocket but this one, which takes few characters.
  const std::string protocols = request.header("sec-websocket-protocol");
  return is_same_secret(word_at(protocols, 1), fmt::format("token.{:02x}", fmt::join(settings_->token, "")));
}

bool Access::may_see_arguments(const HttpRequest& request) const {
  return settings_->shows_arguments || is_operator(request) || (request.peer && !procfs_hides_others_);
}

bool Access::may_pause(const HttpRequest& request) const {
  return is_operator(request) ||
         (request.peer && std::ranges::contains(request.peer->groups, settings_->pause_group));
}

}  // namespace gpusol
