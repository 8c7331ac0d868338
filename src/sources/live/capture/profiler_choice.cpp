#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/process/background_program.hpp"
#include "sources/live/capture/tracer.hpp"

// A process can have only one profiler of its GPU, and the vendors' must be there from its start. So the
// choice goes by the command, and by the text of the scripts that it names.
namespace gpusol {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

bool may_run_pytorch(std::span<const std::string> command) {
  std::string text;
  for (const std::string& word : command) {
    text.append(word.contains(' ') ? word : base_name(word)).append("\n");
    const std::string path = is_regular_file(word) ? word : find_program(word);
    const std::string start = path.empty() ? "" : read_file(path, 1U << 16U).value_or("");
    if (start.starts_with("#!") || word.ends_with(".py") || word.ends_with(".sh")) text += start;
  }
  if (has_any(text, {"torch", "transformers", "lightning", "accelerate", "deepspeed", "vllm", "sglang"}))
    return true;
  for (const std::string_view library : {"jax", "tensorflow", "cupy", "numba", "cudf", "pycuda"}) {
    if (has_any(text, {fmt::format("import {}", library), fmt::format("from {}", library)})) return false;
  }
  return has_any(text, {"python", ".py", "uv\n", "pixi\n", "conda", "poetry", "mamba"});
}

}  // namespace

Profiler choose_profiler(std::span<const std::string> command) {
  if (may_run_pytorch(command)) return Profiler::PyTorch;
  const bool has_nsys = !find_program("nsys").empty();
  if (!find_program("rocprofv3").empty() && (!has_nsys || exists("/dev/kfd"))) return Profiler::Rocprof;
  return has_nsys ? Profiler::Nsys : Profiler::PyTorch;
}

}  // namespace gpusol
