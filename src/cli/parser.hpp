#pragma once

#include "cli/command.hpp"

namespace gpusol::cli {

struct Invocation {
  const Command* command = nullptr;  ///< Null when there is only `text` to print.
  Arguments arguments;
  std::string text;  ///< Help or the version.
};

/// `words` are the arguments after the program's name. Without a command, it is the first of `commands`.
Result<Invocation> parse_command_line(std::span<const std::string_view> words,
                                      std::span<const Command> commands);

/// Whether the command is one whose exit codes belong to a job.
bool asks_to_run_a_job(std::span<const std::string_view> words, std::span<const Command> commands);

}  // namespace gpusol::cli
