#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol {

/// A /proc and a /sys that a test declares, under "proc/" and "sys/". Content that starts with "-> "
/// makes a symbolic link.
class FixtureTree {
 public:
  using Files = std::map<std::string, std::string>;

  explicit FixtureTree(const Files& files = {}) { write(files); }
  FixtureTree(const FixtureTree&) = delete;
  FixtureTree& operator=(const FixtureTree&) = delete;
  ~FixtureTree() { remove(""); }

  void write(const Files& files) const {
    for (const auto& [name, content] : files) {
      const auto path = root_ / name;
      std::filesystem::create_directories(path.parent_path());
      if (content.starts_with("-> ")) {
        std::filesystem::remove(path);
        std::filesystem::create_symlink(content.substr(3), path);
      } else {
        std::ofstream{path} << content;
      }
    }
  }

  void remove(const std::string& name) const { std::filesystem::remove_all(root_ / name); }

  [[nodiscard]] Roots roots() const {
    return {.procfs = root_ / "proc",
            .sysfs = root_ / "sys",
            .kubelet_logs = root_ / "log",
            .kubelet = root_ / "kubelet"};
  }

 private:
  std::filesystem::path root_ =
      std::filesystem::temp_directory_path() / fmt::format("gpusol-fixture-{}", ::getpid());
};

}  // namespace gpusol
