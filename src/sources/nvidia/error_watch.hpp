#pragma once

#include "model/frame.hpp"
#include "platform/seldom.hpp"
#include "sources/nvidia/nvml.hpp"

namespace gpusol::nvidia {

/// One GPU's Xid errors from now on, and the counts of errors that seldom change.
class ErrorWatch {
 public:
  ErrorWatch(const Nvml& nvml, nvmlDevice_t device);
  ErrorWatch(const ErrorWatch&) = delete;
  ErrorWatch& operator=(const ErrorWatch&) = delete;
  ~ErrorWatch();

  void read(GpuReadings& readings, std::span<int> xids);

 private:
  const Nvml* nvml_;
  nvmlDevice_t device_;
  nvmlEventSet_t events_ = nullptr;
  bool is_registered_ = false;
  Reading last_xid_;
  GpuReadings counts_;
  Seldom seldom_;
};

}  // namespace gpusol::nvidia
