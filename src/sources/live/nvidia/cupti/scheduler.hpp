#pragma once

#include <span>
#include <string>
#include <vector>

#include <cstdint>
#include <memory>
#include "sources/live/nvidia/cupti/cupti.hpp"

namespace gpusol::nvidia {

struct Chip {
  std::string name;                        ///< Such as "GH100".
  std::vector<std::uint8_t> availability;  ///< Which counters this very GPU has. Empty without one.
};

/// How the hardware is to be set up for some metrics.
struct Schedule {
  std::vector<std::uint8_t> image;
  std::size_t passes = 0;
};

/// CUPTI's host half for one chip. It needs no GPU.
class Scheduler {
 public:
  static CuptiResult<Scheduler> open(const Cupti& cupti, const Chip& chip);

  /// The names of the chip's counters and throughputs.
  [[nodiscard]] CuptiResult<std::vector<std::string>> base_metrics() const;

  /// Metrics cannot be taken back, so a scheduler serves for one call.
  CuptiResult<Schedule> schedule(std::span<const char*> metrics);

  /// The metrics' values in one sample of a counter data image.
  [[nodiscard]] CuptiResult<> evaluate(std::span<const std::uint8_t> data, std::size_t sample,
                                       std::span<const char*> metrics, std::span<double> values) const;

 private:
  struct Close {
    const Cupti* cupti;
    void operator()(CUpti_Profiler_Host_Object* host) const {
      std::ignore = cupti->close_host({.pHostObject = host});
    }
  };

  Scheduler(const Cupti& cupti, CUpti_Profiler_Host_Object* host) : cupti_{&cupti}, host_{host, {&cupti}} {}

  const Cupti* cupti_;
  std::unique_ptr<CUpti_Profiler_Host_Object, Close> host_;
};

/// The names as CUPTI takes them. They point into `names`.
std::vector<const char*> c_strings(const std::vector<std::string>& names);

}  // namespace gpusol::nvidia
