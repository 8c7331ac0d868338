#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace gpusol {

/// Runs a program from the PATH, without a shell, and gives `read` a path from which its standard output can
/// be read once. `variables` are "NAME=VALUE". It fails if `read` does, or unless the program ends with 0.
Result<> read_command_output(std::vector<std::string> command, std::vector<std::string> variables,
                             const std::function<Result<>(const std::string& path)>& read);

}  // namespace gpusol
