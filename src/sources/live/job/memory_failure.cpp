#include "sources/live/job/memory_failure.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "sources/live/host/kernel_files.hpp"

namespace gpusol {
namespace {

// Enough for the tracebacks that a launcher prints after the one that matters.
constexpr std::int64_t last_output_bytes = 32 << 10;

// As PyTorch, the CUDA runtime and driver, cuBLAS, JAX, TensorFlow and CuPy word it.
constexpr auto gpu_memory_signs = std::to_array<std::string_view>(
    {"CUDA out of memory", "HIP out of memory", "CUDA error: out of memory", "cudaErrorMemoryAllocation",
     "CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED", "RESOURCE_EXHAUSTED: Out of memory",
     "OOM when allocating", "torch.OutOfMemoryError", "cuda.OutOfMemoryError", "memory.OutOfMemoryError"});
constexpr auto host_memory_signs = std::to_array<std::string_view>(
    {"\nMemoryError", "_ArrayMemoryError", "std::bad_alloc", "DefaultCPUAllocator: can't allocate memory"});

std::int64_t regular_file_size(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

std::string end_of_file(const std::string& path, std::int64_t size_before) {
  const std::int64_t size = regular_file_size(path);
  const std::int64_t from = std::max(size < size_before ? 0 : size_before, size - last_output_bytes);
  if (from == size) return {};
  const auto file = open_without_blocking(path);
  std::string text(size - from, '\0');
  text.resize(file ? std::max<ssize_t>(0, ::pread(file->get(), text.data(), text.size(), from)) : 0);
  return text;
}

// The end of the last of the signs, or 0.
std::size_t end_of_last(std::string_view text, const auto& signs) {
  std::size_t end = 0;
  for (const std::string_view sign : signs) {
    if (const auto at = text.rfind(sign); at != std::string_view::npos) end = std::max(end, at + sign.size());
  }
  return end;
}

}  // namespace

std::string_view memory_failure_in(std::string_view last_output) {
  const std::size_t gpu_end = end_of_last(last_output, gpu_memory_signs);
  const std::size_t host_end = end_of_last(last_output, host_memory_signs);
  // A job that searches for its batch size runs out of memory on purpose, and may die of something else
  // later. A launcher's own traceback only reports that a rank has failed.
  const auto after = last_output.substr(std::max(gpu_end, host_end));
  const bool failed_again = after.contains("Traceback (most recent call last)") &&
                            !after.contains("ChildFailedError") && !after.contains("CalledProcessError") &&
                            !after.contains("During handling of") && !after.contains("The above exception") &&
                            !after.contains("[rank");
  if (gpu_end != host_end && !failed_again) return gpu_end > host_end ? "gpu" : "host";
  return last_output.contains("Error") || last_output.contains("error") ? "none" : "";
}

MemoryFailureWatch::MemoryFailureWatch(const std::string& procfs, const std::string& log_path)
    : vmstat_path_{procfs + "/vmstat"},
      files_{{{"/proc/self/fd/2"}, {log_path}}},
      earlier_kills_{read_kills()},
      later_kills_{earlier_kills_} {
  for (WatchedFile& file : files_) file.size_before = regular_file_size(file.path);
}

Reading MemoryFailureWatch::read_kills() const { return KernelFile{vmstat_path_}.number("oom_kill "); }

void MemoryFailureWatch::add_output(std::string_view bytes) {
  const std::scoped_lock lock{mutex_};
  output_ += bytes;
  if (std::ssize(output_) > 4 * last_output_bytes) output_.erase(0, output_.size() - last_output_bytes);
}

void MemoryFailureWatch::keep_up() {
  // A loader notices the death of a worker within 5 s, and a launcher then gives its ranks time to end.
  if (steady_now() - counted_at_ < std::chrono::seconds{15}) return;
  counted_at_ = steady_now();
  earlier_kills_ = std::exchange(later_kills_, read_kills());
}

std::string_view MemoryFailureWatch::verdict() {
  std::string text;
  for (const WatchedFile& file : files_) text += end_of_file(file.path, file.size_before);
  const std::scoped_lock lock{mutex_};
  text += std::string_view{output_}.substr(std::max(0L, std::ssize(output_) - last_output_bytes));
  const std::string_view said = memory_failure_in(text);
  return said != "gpu" && (read_kills() - earlier_kills_).value_or(0) > 0 ? "host" : said;
}

}  // namespace gpusol
