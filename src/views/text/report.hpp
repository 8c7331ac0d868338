#pragma once

#include "analysis/report/report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

/// With `explains`, it says why rules were not checked.
std::string report_text(const Report& report, const TimeFormat& format, bool explains);

}  // namespace gpusol
