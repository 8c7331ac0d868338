#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/series/run_series.hpp"

namespace gpusol {

/// The findings of a whole run. Start-up, pauses and side phases do not colour the steady state.
Diagnosis diagnose(const RunSeries& series);

/// The findings of the moment: from the last minute, and whatever still lasts. The series must keep
/// its recent part.
std::vector<Finding> diagnose_recent(const RunSeries& series);

}  // namespace gpusol
