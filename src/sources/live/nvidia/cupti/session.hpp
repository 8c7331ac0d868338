#pragma once

#include "model/rollup.hpp"
#include "os/stop.hpp"
#include "sources/live/nvidia/cupti/planner.hpp"

namespace gpusol::nvidia {

/// PM sampling on one GPU: a sample about every 10 ms, each of which counts. It holds the GPU's
/// counters for as long as it lives. After an error it is of no further use.
class SamplingSession {
 public:
  /// `cupti` must outlive the session. `ordinal` is CUDA's.
  static CuptiResult<std::unique_ptr<SamplingSession>> open(const Cupti& cupti, int ordinal, const Chip& chip,
                                                            const Plan& plan);

  SamplingSession(const Cupti& cupti, Plan plan, Scheduler scheduler);
  SamplingSession(const SamplingSession&) = delete;
  SamplingSession& operator=(const SamplingSession&) = delete;
  ~SamplingSession();

  /// Takes in what the hardware has recorded. Call it a few times a second, or its buffer overflows.
  CuptiResult<> drain();

  /// Sets the counters to their means since the last call, each sample weighted by its length, and
  /// the extremes of the two limiters.
  void take(GpuReadings& readings);

  [[nodiscard]] Deadline last_sample_at() const { return last_sample_at_; }

 private:
  CuptiResult<> start(int ordinal, const Chip& chip);
  CuptiResult<> reset_data();
  CuptiResult<> add_samples();

  const Cupti* cupti_;
  Plan plan_;
  std::vector<const char*> metrics_;
  Scheduler scheduler_;
  Schedule schedule_;  ///< CUPTI keeps a pointer to its image until the session is disabled.
  CUpti_PmSampling_Object* sampler_ = nullptr;
  bool started_ = false;
  std::vector<std::uint8_t> data_;
  std::optional<std::uint64_t> last_end_ns_;
  Deadline last_sample_at_ = steady_now();
  bool overflowed_ = false;
  bool sampled_ = false;  ///< Since the last `take`.
  std::array<Rollup, roles.size()> rollups_;
};

}  // namespace gpusol::nvidia
