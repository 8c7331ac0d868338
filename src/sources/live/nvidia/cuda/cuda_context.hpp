#pragma once

#include "model/known_load.hpp"
#include "sources/live/nvidia/cuda/cublas.hpp"
#include "sources/live/nvidia/cuda/driver.hpp"

namespace gpusol::nvidia {

/// A CUDA context with 1 GiB of buffers, for the known loads. It is freed when its process ends.
class CudaContext {
 public:
  static Result<CudaContext> open(const std::string& uuid, const std::string& cublas);

  [[nodiscard]] int sms() const { return sms_; }
  [[nodiscard]] int capability() const { return capability_; }
  [[nodiscard]] std::string cublas_problem() const { return cublas_.error_or(""); }

  /// Does the load's unit of work so many times, waits for it, and returns the FLOPs or bytes.
  [[nodiscard]] Result<double> run(const KnownLoad& load, int repeats) const;

 private:
  explicit CudaContext(const CudaDriver& cuda) : cuda_{cuda} {}

  Result<> prepare(int ordinal);
  [[nodiscard]] Result<double> queue(const KnownLoad& load) const;

  CudaDriver cuda_;
  Result<Cublas> cublas_ = std::unexpected{""};
  int sms_ = 0;
  int capability_ = 0;
  CUdeviceptr source_ = 0, target_ = 0;
  CUfunction fma_kernel_ = nullptr;
};

}  // namespace gpusol::nvidia
