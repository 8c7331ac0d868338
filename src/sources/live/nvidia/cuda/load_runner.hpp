#pragma once

#include "model/known_load.hpp"
#include "os/process/worker_process.hpp"

namespace gpusol::nvidia {

/// The work that a load has finished, in FLOPs or bytes, by the time it has run.
struct WorkDone {
  double work = 0;
  Seconds elapsed{};
  double cycles = 0;  ///< That an SM counted while the load ran, which was for `timed`.
  Seconds timed{};
};

/// What CUDA says about the GPU.
struct LoadedGpu {
  int sms = 0;
  int capability = 0;  ///< 90 for 9.0.
};

/// Keeps one GPU at work of known size, from a worker process. No call waits for more than a minute.
class LoadRunner {
 public:
  /// `cublas` is --cublas's value.
  static Result<LoadRunner> start(const std::string& uuid, const std::string& cublas);

  [[nodiscard]] const LoadedGpu& gpu() const { return gpu_; }

  /// Why there can be no matrix products. Empty when there can.
  [[nodiscard]] const std::string& cublas_problem() const { return cublas_problem_; }

  /// Replaces the running load, and returns once the new one runs steadily.
  Result<> run(const KnownLoad& load);

  Result<WorkDone> work_done();

 private:
  std::unique_ptr<WorkerProcess> worker_;
  LoadedGpu gpu_;
  std::string cublas_problem_;
};

extern const WorkerEntry load_worker;

}  // namespace gpusol::nvidia
