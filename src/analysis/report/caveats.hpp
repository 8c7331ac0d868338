#pragma once

#include "analysis/report/run_summary.hpp"
#include "model/notices.hpp"

namespace gpusol {

/// Adds what a summary cannot speak to, and how to record what can.
void add_caveats(const RunSummary& summary, Notices& notices);

}  // namespace gpusol
