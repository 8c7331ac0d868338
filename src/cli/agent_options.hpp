#pragma once

#include <array>

#include "cli/command.hpp"

namespace gpusol::cli {

inline constexpr Option socket_option =
    setting("socket", "PATH",
            "The local agent's Unix socket (default: under /run/gpusol, or the user's runtime folder)");

inline constexpr auto agent_options = std::to_array<Option>({
    {.name = "connect",
     .value = "HOST[:PORT]",
     .help = "Read this agent, not this machine. With https:// for TLS. Can be repeated",
     .repeats = true,
     .is_setting = true},
    setting("token-file", "FILE", "That agent's token. GPUSOL_TOKEN can hold it instead"),
    setting("tls-ca", "FILE", "Trust this certificate or authority, in place of the system's"),
    socket_option,
    setting("local", "", "Read this machine directly, even if an agent runs"),
});

/// An agent's URL can stand as a source.
void move_urls_to_connect(Arguments& arguments);

/// Decides how the command uses agents, as for one that follows their frames.
Result<> read_agent_options(const Arguments& arguments, Request& request, const Log& log);

/// Asks agents for that part of their history.
Result<> ask_for_history(const Selection& selection, AgentOptions& options);

/// For a command that must sample by itself.
Result<> use_only_counters(AgentOptions& options);

/// Asks for one short frame of this machine, or for an agent's last minute.
void look_only_once(const Arguments& arguments, Request& request);

}  // namespace gpusol::cli
