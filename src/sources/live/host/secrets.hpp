#pragma once

#include <string>
#include <string_view>

namespace gpusol {

/// A command line (arguments that end in NUL, as in /proc) joined by spaces, with "***" for the
/// values of options and variables that are named like secrets, for passwords in URLs, and for
/// tokens with a well-known prefix.
std::string masked_command(std::string_view arguments);

}  // namespace gpusol
