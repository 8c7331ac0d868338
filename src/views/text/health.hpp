#pragma once

#include "analysis/series/run_series.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string faults_text(std::span<const Fault> faults, const RunSeries& series, Clock clock,
                        const TimeFormat& format);

/// Its first line says enough to be a scheduler's reason for draining the node. With `explains`, it says why
/// checks could not run.
std::string health_text(const Frame& frame, const NodeHealth& health, const RunSeries& series,
                        const TimeFormat& format, bool explains);

}  // namespace gpusol
