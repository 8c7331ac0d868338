#pragma once

#include "commands/command.hpp"

// What --help prints. The man page uses the same words.
namespace gpusol::cli {

inline constexpr auto task_titles =
    std::to_array<std::string_view>({"Watch the GPUs", "Speed up a job", "Size an inference server",
                                     "Cut the bill", "Run a node or a cluster", "Set up gpusol"});

inline constexpr std::string_view program_description =
    "Speed of light is the most that a chip could do. gpusol shows the share of it that a job reaches, why "
    "the rest is lost and what to change.";

inline constexpr std::string_view default_command_text =
    "Without a command, gpusol runs top in a terminal, and status in a pipe.";

inline constexpr std::string_view source_text =
    "A SOURCE is a log, a recording, an agent's history file or URL, or - for standard input.";

/// "gpusol report [OPTION]... [SOURCE]..."
std::string usage_of(const Command& command);

/// The option's help, and whether it can be repeated.
std::string description_of(const Option& option);

/// The commands, by task.
std::string program_help();

std::string command_help(const Command& command);

}  // namespace gpusol::cli
