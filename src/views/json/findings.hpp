#pragma once

#include "analysis/report/report.hpp"
#include "base/json_writer.hpp"
#include "views/text/sentences.hpp"

namespace gpusol {

/// Writes "from" and "to". As in a frame, a log without dates has seconds from its own zero.
void write_span(JsonWriter& json, const Span& span, Clock clock);

/// Writes "facts": the lines that the terminal shows, each with its title.
void write_facts(JsonWriter& json, std::span<const Fact> facts);

/// Writes "health_groups": the faults of each kind together, the worst first.
void write_fault_groups(JsonWriter& json, std::span<const Fault> faults, Clock clock);

/// Writes the members of a finding. `report` prices it, and is null for a finding of the moment.
void write_finding(JsonWriter& json, const Finding& finding, Clock clock, const Report* report);

/// The same for a finding of that frame's moment, with its owners.
void write_current_finding(JsonWriter& json, const Finding& finding, const Frame& frame);

/// Writes an array.
void write_faults(JsonWriter& json, std::span<const Fault> faults, Clock clock);

/// Writes a report's verdict, job, phases, findings and cost into an open object.
void write_conclusions(JsonWriter& json, const Report& report, Clock clock);

}  // namespace gpusol
