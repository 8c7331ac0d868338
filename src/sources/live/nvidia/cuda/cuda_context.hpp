#pragma once

#include "base/time.hpp"
#include "model/known_load.hpp"
#include "sources/live/nvidia/cuda/cublas.hpp"
#include "sources/live/nvidia/cuda/driver.hpp"

namespace gpusol::nvidia {

/// What one batch of a load came to.
struct Batch {
  double work = 0;    ///< In FLOPs or bytes.
  double cycles = 0;  ///< That an SM counted in `timed`. Both are 0 if the stamps were not written.
  Seconds timed{};
};

/// A CUDA context with 1 GiB of buffers, for the known loads. It is freed when its process ends.
class CudaContext {
 public:
  static Result<CudaContext> open(const std::string& uuid, const std::string& cublas);

  [[nodiscard]] int sms() const { return sms_; }
  [[nodiscard]] int capability() const { return capability_; }
  [[nodiscard]] std::string cublas_problem() const { return cublas_.error_or(""); }

  /// Does the load's unit of work so many times, and waits for it.
  [[nodiscard]] Result<Batch> run(const KnownLoad& load, int repeats) const;

 private:
  explicit CudaContext(const CudaDriver& cuda) : cuda_{cuda} {}

  Result<> prepare(int ordinal);
  [[nodiscard]] Result<double> queue(const KnownLoad& load) const;

  [[nodiscard]] Result<> queue_stamp(std::size_t place) const;

  CudaDriver cuda_;
  Result<Cublas> cublas_ = std::unexpected{""};
  int sms_ = 0;
  int capability_ = 0;
  CUdeviceptr source_ = 0, target_ = 0, stamps_ = 0;
  CUfunction fma_kernel_ = nullptr, stamp_kernel_ = nullptr;
};

}  // namespace gpusol::nvidia
