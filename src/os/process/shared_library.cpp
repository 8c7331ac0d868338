#include "os/process/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

std::optional<std::string> first_existing(const auto& folders, const std::string& name) {
  for (const std::string_view folder : folders) {
    if (auto path = fmt::format("{}/{}", folder.empty() ? "." : folder, name); exists(path)) return path;
  }
  return std::nullopt;
}

Result<std::optional<SharedLibrary>> open_if_trusted(const std::string& path) {
  if (auto cause = SharedLibrary::distrust(path); !cause.empty()) return std::unexpected{std::move(cause)};
  return SharedLibrary::open(path);
}

}  // namespace

std::string SharedLibrary::distrust(const std::string& path) {
  // The folder is checked apart from the file, since the file may be a link that leads out of it.
  if (::geteuid() != 0 ||
      (only_root_can_change(path) && only_root_can_change(path.substr(0, path.rfind('/') + 1))))
    return {};
  return fmt::format("{} can be changed by other users, so root does not load it", path);
}

Result<SharedLibrary> SharedLibrary::open(const std::string& path) {
  void* handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return failure("{}", ::dlerror());
  return SharedLibrary{handle};
}

Result<std::optional<SharedLibrary>> SharedLibrary::find(const std::string& name,
                                                         std::span<const char* const> folders) {
  if (const std::string list = variable("LD_LIBRARY_PATH"); !list.empty()) {
    // An empty entry, even a last one, sends the loader to the working folder.
    const std::string entries = fmt::format("{}:", list);
    if (const auto path = first_existing(split(entries, ':'), name)) return open_if_trusted(*path);
  }
  if (auto library = open(name)) return *library;
  if (const auto path = first_existing(folders, name)) return open_if_trusted(*path);
  return std::nullopt;
}

void* SharedLibrary::symbol(const char* name) const { return ::dlsym(handle_, name); }

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? real_path(map->l_name) : "";
}

}  // namespace gpusol
