#pragma once

#include "cli/command.hpp"

namespace gpusol::cli {

/// Fills in the settings that no flag gave: from GPUSOL_* variables, and then from one TOML file.
Result<> add_settings(Arguments& arguments, std::span<const Command> commands);

}  // namespace gpusol::cli
