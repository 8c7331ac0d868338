#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace gpusol {

/// The folder that a job's trace is kept in. It is made only once it is needed, and only its owner can open
/// it, since a trace can hold the job's environment. Errors are to stand after "since".
class TraceFolder {
 public:
  /// It will be a new one within `parent`.
  explicit TraceFolder(std::string parent) : parent_{std::move(parent)} {}

  /// Whether `make` is likely to work.
  [[nodiscard]] Result<> check() const;

  /// Returns its absolute path, which is the same each time.
  Result<std::string> make();

  /// Removes every file but these, and without any the folder too.
  void keep_only(const std::vector<std::string>& files) const;

  /// Empty until it is made.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  [[nodiscard]] std::unexpected<std::string> cannot_make(int error) const;

  std::string parent_, path_;
};

}  // namespace gpusol
