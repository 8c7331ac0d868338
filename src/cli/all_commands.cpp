#include "cli/all_commands.hpp"

#include <array>

#include "cli/generate.hpp"
#include "commands/command_list.hpp"

namespace gpusol::cli {

std::span<const Command> all_commands() {
  static const std::array commands{GPUSOL_COMMANDS, generate_command};
  return commands;
}

const Command* find_command(std::string_view name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

}  // namespace gpusol::cli
