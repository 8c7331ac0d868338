// A double of libcublas.so.13. The constants are those of cublas_api.h and library_types.h.
#include "../nvml/scenario.hpp"
#include "simulation.hpp"

extern "C" {

int cublasCreate_v2(void** handle) {
  static int context = 0;
  *handle = &context;
  return nvml_double::Call{}.fault();
}

int cublasGemmEx(void* handle, int /*transa*/, int /*transb*/, int m, int n, int k, const void* /*alpha*/,
                 const void* /*a*/, int a_type, int lda, const void* /*b*/, int b_type, int ldb,
                 const void* /*beta*/, void* /*c*/, int c_type, int ldc, int compute_type, int algorithm) {
  constexpr int invalid_value = 7;
  const bool all_fp32 = a_type == 0 && b_type == 0 && c_type == 0;
  if (handle == nullptr || !all_fp32 || lda < m || ldb < k || ldc < m || algorithm != -1)
    return invalid_value;
  if (compute_type == 77) double_queue_tensor_flops(2.0 * m * n * k);
  return nvml_double::Call{}.fault();
}

}  // extern "C"
