#pragma once

#include <vector>

#include "sources/live/driver/messages.hpp"
#include "sources/live/nvidia/nvml.hpp"

namespace gpusol::nvidia {

/// Lists one GPU's processes.
class ProcessList {
 public:
  explicit ProcessList(const Nvml& nvml) : nvml_{&nvml} {}

  /// Adds the compute, graphics and MPS processes of a GPU or MIG device to the message.
  /// Returns 1, or why the list is incomplete.
  Reading add_processes(nvmlDevice_t device, GpuMessage& message);

  /// Gives the message's processes their busy time.
  void add_busy_time(nvmlDevice_t device, GpuMessage& message);

 private:
  nvmlReturn_t add_list(const ProcessListFunction& list, nvmlDevice_t device, GpuMessage& message);

  nvmlReturn_t read_samples(nvmlDevice_t device, unsigned long long since_us, bool is_busy);

  const Nvml* nvml_;
  std::vector<std::byte> records_;
  std::vector<nvmlProcessUtilizationSample_t> samples_;
  Time asked_at_ = Time::max();
};

}  // namespace gpusol::nvidia
