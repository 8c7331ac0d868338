#pragma once

#include <string>
#include <vector>

#include "os/fs/file.hpp"

namespace gpusol {

/// Runs a program from PATH, without a shell, and waits for it. Its output goes to that file, and its errors
/// nowhere. The result is its exit code, or 128 plus the signal that ended it.
SystemResult<int> run_program(std::vector<std::string> command, const std::string& output_path);

}  // namespace gpusol
