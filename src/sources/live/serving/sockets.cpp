#include "sources/live/serving/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <map>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// The kernel prints an address as words of 32 bits, in the machine's own order.
std::string address_in(std::string_view hex) {
  const bool is_v4 = hex.size() == 8;
  std::array<std::uint32_t, 4> words{};
  for (std::size_t at = 0; at < words.size() && at * 8 < hex.size(); ++at)
    words.at(at) = to_integer<std::uint32_t>(hex.substr(at * 8, 8), 16).value_or(0);
  if (words == decltype(words){}) return is_v4 ? "127.0.0.1" : "::1";
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_v4 ? AF_INET : AF_INET6, words.data(), text.data(), text.size());
  return text.data();
}

}  // namespace

SystemResult<std::vector<Listener>> listeners_of(const std::string& folder) {
  if (const auto readable = open_without_blocking(folder + "/fd"); !readable)
    return std::unexpected{readable.error()};
  std::map<std::string, int> descriptors;
  for (const std::string& name : list_directory(folder + "/fd")) {
    auto target = read_link(fmt::format("{}/fd/{}", folder, name));
    if (!target && target.error() == EACCES) return std::unexpected{EACCES};
    if (target && target->starts_with("socket:"))
      descriptors.emplace(std::move(*target), to_integer(name).value_or(0));
  }
  std::vector<Listener> listeners;
  for (const auto* table : {"/net/tcp", "/net/tcp6"}) {
    // Listening sockets come first, so a busy machine's many connections need not be read.
    const std::string text = descriptors.empty() ? "" : read_file(folder + table, 1U << 20U).value_or("");
    for (const auto line : split(text, '\n')) {
      constexpr std::string_view listening = "0A";
      const auto owned = word_at(line, 3) == listening
                             ? descriptors.find(fmt::format("socket:[{}]", word_at(line, 9)))
                             : descriptors.end();
      if (owned == descriptors.end()) continue;
      std::string_view local = word_at(line, 1);
      std::string address = address_in(take_until(local, ':'));
      const int port = to_integer(local, 16).value_or(0);
      if (!std::ranges::contains(listeners, port, &Listener::port))
        listeners.emplace_back(owned->second, owned->first, std::move(address), port);
    }
  }
  return listeners;
}

}  // namespace gpusol
