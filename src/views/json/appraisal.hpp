#pragma once

#include "analysis/appraisal.hpp"
#include "model/json_writer.hpp"

namespace gpusol {

/// Writes the members of a finding. `appraisal` prices it, and is null for a finding of the moment.
void write_finding(JsonWriter& json, const Finding& finding, Clock clock, const Appraisal* appraisal);

/// Writes an array.
void write_faults(JsonWriter& json, std::span<const Fault> faults, Clock clock);

/// Writes a report's verdict, job, phases, findings and cost into an open object.
void write_appraisal(JsonWriter& json, const Appraisal& appraisal, Clock clock);

}  // namespace gpusol
