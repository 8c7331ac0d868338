#pragma once

#include "analysis/report/report.hpp"

namespace gpusol {

/// Why the steady state does not speak for the whole run, as in "GPU 0 was lost for 48 s". Empty if it does.
std::string missing_gpu_time(const Report& report);

/// Whether the signal was read for enough of the steady state that its mean stands for all of it.
bool covers_steady_state(const Report& report, signal::Gpu signal);

}  // namespace gpusol
