#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/series/run_series.hpp"

namespace gpusol {

/// Sets the finding's `confirm` and `look_for`. The command has no placeholder: it attaches to a process that
/// still runs, or starts the job's own command and skips its start-up. It never ends the job.
void add_confirmation(Finding& finding, const RunSeries& series);

}  // namespace gpusol
