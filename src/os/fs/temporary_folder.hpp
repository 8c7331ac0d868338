#pragma once

#include <string>
#include <utility>

#include "base/result.hpp"

namespace gpusol {

/// A new folder in TMPDIR that only its owner can open. It is removed with the files in it.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> make();

  TemporaryFolder(TemporaryFolder&& other) noexcept : path_{std::exchange(other.path_, {})} {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_{std::move(path)} {}

  std::string path_;
};

}  // namespace gpusol
