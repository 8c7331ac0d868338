#pragma once

#include <span>
#include <string_view>

namespace gpusol::cli {

/// Runs the program with the arguments after its name, and returns the exit code.
int run_program(std::span<const std::string_view> words);

}  // namespace gpusol::cli
