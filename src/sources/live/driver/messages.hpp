#pragma once

#include <array>
#include <cstddef>

#include "model/frame.hpp"
#include "os/process/worker_process.hpp"

// What passes between gpusol and a driver's worker. The parent sends a tick number, and repeats it to have
// more GPUs read at the same time; the worker sends a Hello once, and then a GpuMessage for each GPU and
// tick.
namespace gpusol {

inline constexpr std::size_t max_gpus = 256;
inline constexpr std::size_t max_slices = 8;
inline constexpr std::size_t max_processes = 1024;  ///< On one GPU.

struct Hello {
  std::uint32_t gpu_count = 0;

  FixedText<1024> problem;  ///< The cause and the fix. With one, the worker exits.
};

struct SliceMessage {
  int instance_id = 0;
  FixedText<96> name;
  GpuReadings readings;
};

struct ProcessMessage {
  int pid = 0;
  Reading memory_bytes, busy_pct;
  std::optional<int> instance_id;
};

struct GpuMessage {
  std::uint32_t tick = 0;  ///< 0 for a message that only says which GPU this is.
  int index = 0;
  FixedText<96> uuid, name;
  FixedText<32> pci_address;
  bool refused = false;  ///< This GPU belongs to someone else's cgroup.
  bool lost = false;
  bool memory_shared = false;
  SolSource sol_source = SolSource::None;
  std::array<int, 8> xids{};  ///< The different ones since the last message, and then zeros.
  GpuReadings readings;
  Reading processes_listed;  ///< Has a value when the list below is complete.
  std::uint32_t slice_count = 0;
  std::uint32_t process_count = 0;
  std::array<SliceMessage, max_slices> slices;
  std::array<ProcessMessage, max_processes> processes;  ///< Last, so that only those in use are sent.

  [[nodiscard]] std::size_t size() const {
    return offsetof(GpuMessage, processes) + (process_count * sizeof(ProcessMessage));
  }
};

}  // namespace gpusol
