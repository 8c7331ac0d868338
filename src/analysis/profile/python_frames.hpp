#pragma once

#include <cstdint>
#include <string_view>

namespace gpusol::profiling {

/// Whose code a frame is. `Plumbing` is PyTorch's and Python's own, which nobody changes to speed a job up.
enum class FrameRole : std::uint8_t { Plumbing, Module, Library, User };

/// The parts of a name such as "model.py(130): forward". A frame of another form has no file.
struct PythonFrame {
  std::string_view file, line, function;
};

PythonFrame parse_frame(std::string_view name);
FrameRole role_of_frame(std::string_view name);

/// "Linear" for "nn.Module: Linear_12".
std::string_view module_class(std::string_view name);

}  // namespace gpusol::profiling
