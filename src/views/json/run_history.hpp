#pragma once

#include "analysis/report/report.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

/// Writes a run's signals over time into an open object, in the form of an agent's history. Every GPU has a
/// series, with fewer points the more GPUs there are. docs/pages.md has the limits.
void write_run_history(JsonWriter& json, const Report& report);

}  // namespace gpusol
