#pragma once

#include "model/frame.hpp"
#include "os/periodic_timer.hpp"
#include "sources/live/nvidia/nvml.hpp"

namespace gpusol::nvidia {

/// One GPU's Xid errors from now on, and the counts of errors that seldom change.
class ErrorReader {
 public:
  ErrorReader(const Nvml& nvml, nvmlDevice_t device);
  ErrorReader(const ErrorReader&) = delete;
  ErrorReader& operator=(const ErrorReader&) = delete;
  ~ErrorReader();

  void read(GpuReadings& readings, std::span<int> xids);

 private:
  const Nvml* nvml_;
  nvmlDevice_t device_;
  nvmlEventSet_t events_ = nullptr;
  bool is_registered_ = false;
  Reading last_xid_;
  GpuReadings counts_;
  PeriodicTimer slow_timer_;
};

}  // namespace gpusol::nvidia
