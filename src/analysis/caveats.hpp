#pragma once

#include "analysis/summary.hpp"
#include "model/remarks.hpp"

namespace gpusol {

/// Adds what a summary cannot speak to, and how to record what can.
void add_caveats(const Summary& summary, Remarks& remarks);

}  // namespace gpusol
