#pragma once

#include "analysis/report/report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

/// `report` prices them, and is null for the findings of the moment.
std::string findings_text(std::span<const Finding> findings, const RunSeries& series, const Report* report);

/// The headline, the faults, the findings, the phases and the job's figures, and then an empty line.
std::string conclusions_text(const Report& report, const TimeFormat& format);

/// The few lines that `run` ends with.
std::string job_text(const Report& report, const TimeFormat& format);

}  // namespace gpusol
