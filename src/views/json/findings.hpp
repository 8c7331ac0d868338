#pragma once

#include "analysis/report/report.hpp"
#include "base/json_writer.hpp"

namespace gpusol {

/// Writes the members of a finding. `report` prices it, and is null for a finding of the moment.
void write_finding(JsonWriter& json, const Finding& finding, Clock clock, const Report* report);

/// The same for a finding of that frame's moment, with its owners.
void write_current_finding(JsonWriter& json, const Finding& finding, const Frame& frame);

/// Writes an array.
void write_faults(JsonWriter& json, std::span<const Fault> faults, Clock clock);

/// Writes a report's verdict, job, phases, findings and cost into an open object.
void write_conclusions(JsonWriter& json, const Report& report, Clock clock);

}  // namespace gpusol
