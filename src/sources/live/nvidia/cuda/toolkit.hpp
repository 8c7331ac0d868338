#pragma once

#include <span>
#include <string>
#include <vector>

#include "os/process/shared_library.hpp"

// The CUDA toolkit's libraries, wherever a toolkit, a pip wheel or conda has put them.
namespace gpusol::nvidia {

struct ToolkitLibrary {
  std::string_view stem;          ///< "cupti" for libcupti.so.13.
  std::string_view wheel_folder;  ///< Under site-packages/nvidia, before CUDA 13.
  /// Patterns for the files beside it that it would otherwise take from anywhere on the loader's path.
  std::span<const std::string_view> companions;
};

/// Every copy, once each, the user's environment first. `given` is a file, or a folder to search
/// in place of all others.
std::vector<std::string> find_copies(const ToolkitLibrary& library, const std::string& given);

/// Loads a copy after its companions. Root takes one that others can change only if `was_given`.
Result<SharedLibrary> open_copy(const ToolkitLibrary& library, const std::string& path, bool was_given);

}  // namespace gpusol::nvidia
