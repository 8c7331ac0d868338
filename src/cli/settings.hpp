#pragma once

#include "base/result.hpp"
#include "commands/options/option.hpp"

namespace gpusol::cli {

/// Fills in the settings that no flag gave: from GPUSOL_* variables, and then from one TOML file.
Result<> add_settings(Arguments& arguments);

}  // namespace gpusol::cli
