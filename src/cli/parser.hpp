#pragma once

#include "commands/command.hpp"

namespace gpusol::cli {

struct Invocation {
  const Command* command = nullptr;  ///< Null when there is only `text` to print.
  Arguments arguments;
  std::string text;  ///< Help or the version.
};

/// `words` are the arguments after the program's name.
CommandResult<Invocation> parse_command_line(std::span<const std::string_view> words);

}  // namespace gpusol::cli
