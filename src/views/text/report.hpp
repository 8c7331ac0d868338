#pragma once

#include "analysis/report/report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string report_text(const Report& report, const TimeFormat& format);

}  // namespace gpusol
