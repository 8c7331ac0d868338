#pragma once

#include "commands/command.hpp"

namespace gpusol::cli {

extern const Command generate_command;

}  // namespace gpusol::cli
