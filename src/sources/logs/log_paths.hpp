#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace gpusol {

struct LogPath {
  std::string path;
  bool was_found = false;  ///< In a folder or by a pattern, so the user may not have meant it.
};

struct LogPaths {
  std::vector<LogPath> files;
  std::size_t named_twice = 0;
};

/// The files that the user's words mean, each once. A folder stands for the files in and under it, apart from
/// hidden ones. A word that is no path is tried as a shell pattern.
Result<LogPaths> find_log_paths(const std::vector<std::string>& words);

}  // namespace gpusol
