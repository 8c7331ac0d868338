#include <string_view>
#include <vector>

#include "cli/dispatch.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + (argc > 0 ? 1 : 0), argv + argc);
  return gpusol::cli::run_program(words);
}
