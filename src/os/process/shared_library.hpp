#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/result.hpp"

namespace gpusol {

/// A vendor's shared library. It is never unloaded: such libraries start threads of their own.
class SharedLibrary {
 public:
  /// Loads exactly that file.
  static Result<SharedLibrary> open(const std::string& path);

  /// Looks where the system's loader does, then in `folders`. Nothing if no such file is there.
  /// As root, it refuses a file from LD_LIBRARY_PATH or `folders` that another user could change.
  static Result<std::optional<SharedLibrary>> find(const std::string& name,
                                                   std::span<const char* const> folders);

  /// Why root must not load a file that no flag named. Empty for any other user.
  static std::string distrust(const std::string& path);

  /// Null when the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// The loaded file, with links followed.
  [[nodiscard]] std::string path() const;

 private:
  explicit SharedLibrary(void* handle) : handle_{handle} {}
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
};

/// One function of a library. Calling one that the library lacks returns `Absent`.
template <class Function, auto Absent>
class LibraryFunction {
 public:
  LibraryFunction(const SharedLibrary& library, const char* name)
      : function_{library.function<Function>(name)} {}

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return function_ != nullptr ? function_(arguments...) : Absent;
  }
  explicit operator bool() const { return function_ != nullptr; }

 private:
  Function* function_;
};

// Declares a member of a struct that has `library` and `absent`, with the type that the vendor's
// header gives the symbol.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them.
#define GPUSOL_LIBRARY_FUNCTION(member, symbol) \
  LibraryFunction<decltype(::symbol), absent> member { library, #symbol }

// The same for a library of gpusol's own package, which has all its functions. It needs no `absent`.
#define GPUSOL_BUNDLED_FUNCTION(member, symbol) \
  decltype(&::symbol) member = library.function<decltype(::symbol)>(#symbol)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gpusol
