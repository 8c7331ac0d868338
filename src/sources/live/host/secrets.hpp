#pragma once

#include <string>
#include <string_view>

#include "model/frame.hpp"

namespace gpusol {

/// A command line (arguments that end in NUL, as in /proc) joined by the separator, with "***" for the
/// values of options and variables that are named like secrets, for passwords in URLs, for
/// tokens with a well-known prefix, and for what `wandb login` and `curl -u` are given.
std::string masked_command(std::string_view arguments, char separator = ' ');

/// Leaves only the program.
void drop_arguments(std::string& command);

/// For a live frame that is to be stored: only the caller's own processes and those of the frame's job keep
/// their arguments. Under sudo, the caller is the user who called sudo.
void drop_arguments_of_others(Frame& frame);

}  // namespace gpusol
