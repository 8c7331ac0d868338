#pragma once

#include "scenario.hpp"

// A GPU whose scenario has "driven" does what the jobs on it say (see ../driven_gpu.py).
namespace nvml_double {

/// Means over some time, in percent.
struct DrivenLoad {
  double busy = 0, sm = 0, tensor = 0, fp32 = 0, dram = 0;
};

struct DrivenProcess {
  unsigned pid;
  unsigned long long memory_bytes;
};

/// The driver measures busy time in periods of this length, and tells only of those that have ended.
inline constexpr double busy_period_s = 1.0 / 6;

inline bool is_driven(const Call& call) { return call["driven"].is_object(); }

/// Between two times of `seconds_now`.
DrivenLoad driven_load(nvmlDevice_t device, double from_s, double to_s);

/// Over the last period that has ended, or the one that many before it.
DrivenLoad driven_load_of_period(nvmlDevice_t device, int periods_back = 0);

/// Those that still live.
std::vector<DrivenProcess> driven_processes(nvmlDevice_t device);

/// The scenario's "used", and what the jobs hold.
unsigned long long used_bytes(const Call& call, nvmlDevice_t device);

inline double driven_power_mw(const DrivenLoad& load) { return 100'000 + (5000 * load.busy); }

}  // namespace nvml_double
