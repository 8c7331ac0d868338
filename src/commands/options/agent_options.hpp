#pragma once

#include <array>

#include "commands/options/source_options.hpp"
#include "os/log.hpp"

namespace gpusol {

inline constexpr Option socket_option = setting(
    "socket", "PATH",
    "The Unix socket of this machine's agent (default: under /run/gpusol, or in your runtime folder)");

inline constexpr auto agent_options = std::to_array<Option>({
    {.name = "connect",
     .value = "HOST[:PORT]",
     .help = "Read the agent on that host, and not this machine. The port is 8079 unless given, and https:// "
             "in front turns on TLS",
     .repeats = true,
     .is_setting = true},
    setting("token-file", "FILE", "The token that the agent asks for. GPUSOL_TOKEN can hold it instead"),
    setting("tls-ca", "FILE", "Trust this certificate or authority, in place of the system's"),
    socket_option,
    setting("local", "", "Read this machine directly, even if an agent runs here"),
});

/// An agent's URL can stand as a source.
void move_urls_to_connect(Arguments& arguments);

/// By --connect, with their token and authority.
void read_remote_agents(OptionReader& options, AgentOptions& agent);

/// Decides how the source uses agents, as for a command that follows their frames.
void read_agent_options(OptionReader& options, SourceOptions& source, const Log& log);

/// Asks agents for that part of their history.
void ask_for_history(OptionReader& options, const Selection& selection, AgentOptions& agent);

/// For a command that reads weeks of the past in periods of that length. It goes back by `usual_span` unless
/// --from is given. `without_past` is the error for a source that has none.
void ask_for_periods(OptionReader& options, SourceOptions& source, std::chrono::days usual_span,
                     std::chrono::minutes period, std::string_view without_past);

/// Asks for one short frame of this machine, or for an agent's last minute.
void ask_for_one_frame(const OptionReader& options, SourceOptions& source);

/// For a command that must sample by itself.
void use_only_agent_counters(OptionReader& options, AgentOptions& agent);

}  // namespace gpusol
