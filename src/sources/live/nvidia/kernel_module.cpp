#include "sources/live/nvidia/kernel_module.hpp"

#include "base/strings.hpp"
#include "os/fs/file.hpp"

namespace gpusol::nvidia {

// "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15  Release Build …"
KernelModule kernel_module(const std::string& procfs) {
  const std::string text = read_file(procfs + "/driver/nvidia/version").value_or("");
  const auto line = rest_of_line(text, "NVRM version:").value_or("");
  auto words = line;
  for (auto word = take_word(words); !word.empty(); word = take_word(words)) {
    auto numbers = word;
    const auto major = to_integer(take_until(numbers, '.'));
    const auto minor = to_integer(take_until(numbers, '.'));
    if (!major || !minor) continue;
    return {
        .version = std::string{word},
        .translates_pids = line.contains("Open Kernel") && std::pair{*major, *minor} >= std::pair{535, 113}};
  }
  return {};
}

}  // namespace gpusol::nvidia
