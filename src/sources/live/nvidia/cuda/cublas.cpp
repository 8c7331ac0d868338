#include "sources/live/nvidia/cuda/cublas.hpp"

#include <array>

#include "base/strings.hpp"
#include "sources/live/nvidia/cuda/toolkit.hpp"

namespace gpusol::nvidia {
namespace {

constexpr auto companions = std::to_array<std::string_view>({"libcublasLt.so.1?"});
constexpr ToolkitLibrary cublas_library{"cublas", "cublas", companions};

std::optional<int> major_version_of(std::string_view path) {
  const auto mark = path.rfind(".so.");
  return mark == std::string_view::npos ? std::nullopt : to_integer(path.substr(mark + 4, 2));
}

}  // namespace

Result<Cublas> Cublas::open(const std::string& given, int driver_version) {
  std::string cause = "none that fits the driver was found";
  for (const auto& path : find_copies(cublas_library, given)) {
    if (major_version_of(path) > driver_version / 1000) continue;
    const auto library = open_copy(cublas_library, path, !given.empty());
    if (!library) {
      cause = library.error();
      continue;
    }
    void* handle = nullptr;
    const int status = LibraryFunction<int(void**), absent>{*library, "cublasCreate_v2"}(&handle);
    if (status == 0) return Cublas{*library, handle};
    cause = fmt::format("{} did not start (status {})", path, status);
  }
  return failure(
      "The TF32 products need cuBLAS, and {}. Activate an environment that has PyTorch or the CUDA "
      "toolkit, or name a copy with --cublas",
      cause);
}

Result<> Cublas::multiply(int size, CUdeviceptr a, CUdeviceptr b, CUdeviceptr c) const {
  constexpr int as_stored = 0;           // CUBLAS_OP_N
  constexpr int fp32 = 0;                // CUDA_R_32F
  constexpr int tf32 = 77;               // CUBLAS_COMPUTE_32F_FAST_TF32
  constexpr int default_algorithm = -1;  // CUBLAS_GEMM_DEFAULT
  const float one = 1;
  const float zero = 0;
  const int status = gemm_(handle_, as_stored, as_stored, size, size, size, &one, a, fp32, size, b, fp32,
                           size, &zero, c, fp32, size, tf32, default_algorithm);
  if (status != 0) return failure("cublasGemmEx gave status {}", status);
  return {};
}

}  // namespace gpusol::nvidia
