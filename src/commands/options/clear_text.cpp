#include "commands/options/clear_text.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

bool has_credentials(const HttpCall& call) {
  return !call.token.empty() || !call.login.empty() ||
         std::ranges::any_of(call.headers, [](const auto& header) {
           const std::string name = lower_case(header.first);
           return name.contains("auth") || name.contains("token") || name.contains("key") || name == "cookie";
         });
}

}  // namespace

void refuse_secrets_in_clear(OptionReader& options, const SourceOptions& source) {
  if (options.read_switch("token-in-clear")) return;
  const auto check = [&](const Url& url, std::string_view secret, std::string_view remedy) {
    if (url.uses_tls || url.is_loopback()) return;
    options.reject(
        fmt::format("{} would reach {} unencrypted. {}, or add --token-in-clear if you trust the network",
                    secret, url.authority(), remedy));
  };
  const LiveOptions& live = source.live;
  for (const Url& url : live.agent.remotes) {
    if (!live.agent.token.empty()) check(url, "the agent's token", "Connect with https://");
  }
  for (const Url& url : live.serving.named) {
    if (!live.serving.key.empty()) check(url, "the server's key", "Run gpusol on that machine");
  }
  if (source.prometheus && has_credentials(source.prometheus->call))
    check(source.prometheus->call.url, "the credentials", "Use https://");
}

}  // namespace gpusol
