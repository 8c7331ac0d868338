#pragma once

#include "commands/command.hpp"

namespace gpusol::cli {

inline constexpr std::string_view program_summary =
    "How much of each GPU's speed of light (SOL) a job really uses";

/// The listed commands, and then `generate`, which describes them.
std::span<const Command> all_commands();

/// Null if there is none of that name.
const Command* find_command(std::string_view name);

}  // namespace gpusol::cli
