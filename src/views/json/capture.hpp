#pragma once

#include "analysis/report/report.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

/// Writes the report's capture as an object, or null.
void write_capture(JsonWriter& json, const Report& report);

}  // namespace gpusol
