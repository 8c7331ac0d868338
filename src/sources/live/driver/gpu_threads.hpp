#pragma once

#include <functional>

#include "sources/live/driver/messages.hpp"

namespace gpusol {

/// Reads one GPU with its slices and processes. Any call can hang, so there is a thread for each GPU. Any of
/// those may make the calls, but only one at a time.
class GpuProbe {
 public:
  GpuProbe() = default;
  GpuProbe(const GpuProbe&) = delete;
  GpuProbe& operator=(const GpuProbe&) = delete;
  virtual ~GpuProbe() = default;

  /// Finds out which GPU this is. The message has tick 0 and no readings.
  virtual const GpuMessage& identify() = 0;

  virtual const GpuMessage& read(std::uint32_t tick) = 0;
};

using MakeProbe = std::function<std::unique_ptr<GpuProbe>(int index)>;

/// A worker's work: says hello, and then answers every tick until the parent goes. It returns only with
/// an error in place of a count.
void serve_gpus(const Result<unsigned>& count, const MakeProbe& make_probe, Channel parent);

}  // namespace gpusol
