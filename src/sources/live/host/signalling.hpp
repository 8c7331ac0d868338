#pragma once

#include "base/result.hpp"
#include "model/frame.hpp"

namespace gpusol {

/// Sends a signal to a process of a live frame, and never to a later one that has its PID.
Result<> signal_process(const std::string& procfs, const Process& process, int signal);

}  // namespace gpusol
