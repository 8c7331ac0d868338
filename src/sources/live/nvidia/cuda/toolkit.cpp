#include "sources/live/nvidia/cuda/toolkit.hpp"

#include <ranges>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol::nvidia {
namespace {

// Patterns for the tops of toolkits and environments, and for plain library folders.
std::vector<std::string> usual_prefixes() {
  std::vector<std::string> prefixes;
  const auto add = [&](std::string_view folder, std::string_view rest = "") {
    if (folder.starts_with('/')) prefixes.push_back(literal_pattern(folder).append(rest));
  };
  const std::string library_path = variable("LD_LIBRARY_PATH");
  const std::string program_path = variable("PATH");
  for (const auto folder : split(library_path, ':')) add(folder);
  for (const auto* name : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) add(variable(name));
  for (const auto folder : split(program_path, ':')) {
    if (folder.ends_with("/bin")) add(folder, "/..");
  }
  add(variable("HOME"), "/.local");
  prefixes.insert(prefixes.end(), {"/usr/local/cuda*", "/opt/cuda", "/opt/conda", "/usr/local", "/usr"});
  return prefixes;
}

std::vector<std::string> copies_under(const std::string& prefix, const ToolkitLibrary& library) {
  const std::string wheels = "/lib/python3*/*-packages/nvidia/";
  std::vector<std::string> copies;
  for (const std::string& folder :
       {std::string{}, std::string{"/lib"}, std::string{"/lib64"}, std::string{"/lib/*-linux-gnu"},
        std::string{"/targets/*/lib"}, std::string{"/extras/CUPTI/lib64"}, wheels + "cu1?/lib",
        fmt::format("{}{}/lib", wheels, library.wheel_folder)}) {
    copies.append_range(paths_matching(fmt::format("{}{}/lib{}.so.1?", prefix, folder, library.stem)) |
                        std::views::reverse);
  }
  return copies;
}

}  // namespace

std::vector<std::string> find_copies(const ToolkitLibrary& library, const std::string& given) {
  if (!given.empty() && !exists(given + "/.")) return {given.contains('/') ? given : "./" + given};
  std::vector<std::string> copies;
  for (const auto& prefix : given.empty() ? usual_prefixes() : std::vector{literal_pattern(given)}) {
    for (const auto& path : copies_under(prefix, library)) {
      // conda links a library into lib/, and leaves some of its companions beside the file itself.
      if (auto file = real_path(path); !file.empty() && !std::ranges::contains(copies, file))
        copies.push_back(std::move(file));
    }
  }
  return copies;
}

Result<SharedLibrary> open_copy(const ToolkitLibrary& library, const std::string& path, bool was_given) {
  const std::string file = real_path(path);
  if (file.empty()) return failure("there is no file {}", path);
  const std::string folder = literal_pattern(file.substr(0, file.rfind('/') + 1));
  std::vector<std::string> files;
  for (const auto companion : library.companions)
    files.append_range(paths_matching(folder + std::string{companion}));
  files.push_back(file);
  for (const auto& each : files) {
    if (auto cause = was_given ? "" : SharedLibrary::distrust(each); !cause.empty())
      return std::unexpected{std::move(cause)};
  }
  for (const auto& companion : files | std::views::take(files.size() - 1)) {
    if (const auto opened = SharedLibrary::open(companion); !opened) return opened;
  }
  return SharedLibrary::open(file);
}

}  // namespace gpusol::nvidia
