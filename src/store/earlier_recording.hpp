#pragma once

#include <string>

#include "base/result.hpp"

namespace gpusol {

/// Frees a name for a new recording. A recording that has it, whole or cut off, becomes NAME.1, or NAME.2 and
/// so on where that is taken, and an empty file with its permissions takes its place. Returns the new name,
/// or nothing if there was no recording to move. Any other file is left as it is.
Result<std::string> move_recording_aside(const std::string& path);

}  // namespace gpusol
