#pragma once

#include "analysis/usage/usage_report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string usage_text(const UsageReport& report, const TimeFormat& format);

}  // namespace gpusol
