#pragma once

#include "commands/options/option_reader.hpp"

namespace gpusol {

/// Rejects one file that is named for two outputs, and a --log that would add text to a file of data. Call it
/// before any of them is opened.
void check_output_files(OptionReader& options);

}  // namespace gpusol
