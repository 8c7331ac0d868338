#pragma once

#include <string>

// The commands and their options, for other programs to show.
namespace gpusol::cli {

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();
std::string man_page();

}  // namespace gpusol::cli
