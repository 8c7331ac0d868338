#pragma once

#include <optional>
#include <span>
#include <string>

#include "platform/result.hpp"

namespace gpusol {

/// A vendor's shared library. It is never unloaded: such libraries start threads of their own.
class Library {
 public:
  /// Loads exactly that file.
  static Result<Library> open(const std::string& path);

  /// Looks where the system's loader does, then in `folders`. Nothing if no such file is there.
  /// As root, it refuses a file from LD_LIBRARY_PATH or `folders` that another user could change.
  static Result<std::optional<Library>> find(const std::string& name, std::span<const char* const> folders);

  /// Null when the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// The loaded file, with links followed.
  [[nodiscard]] std::string path() const;

 private:
  explicit Library(void* handle) : handle_{handle} {}
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
};

}  // namespace gpusol
