#pragma once

#include <cuda.h>

#include "os/process/shared_library.hpp"

namespace gpusol::nvidia {

/// The one product that `verify` takes from cuBLAS.
class Cublas {
 public:
  /// Loads the first copy that starts on the current CUDA context. `given` is --cublas's value.
  static Result<Cublas> open(const std::string& given, int driver_version);

  /// Queues c = a × b in TF32, for square FP32 matrices.
  [[nodiscard]] Result<> multiply(int size, CUdeviceptr a, CUdeviceptr b, CUdeviceptr c) const;

 private:
  // cuBLAS's header comes only with its 400 MB library, so the signature is stated here.
  using GemmEx = int(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const float* alpha,
                     CUdeviceptr a, int a_type, int a_stride, CUdeviceptr b, int b_type, int b_stride,
                     const float* beta, CUdeviceptr c, int c_type, int c_stride, int compute_type,
                     int algorithm);
  static constexpr int absent = -1;

  Cublas(const SharedLibrary& library, void* handle) : gemm_{library, "cublasGemmEx"}, handle_{handle} {}

  LibraryFunction<GemmEx, absent> gemm_;
  void* handle_;
};

}  // namespace gpusol::nvidia
