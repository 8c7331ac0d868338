#pragma once

#include "analysis/usage/usage_report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

inline constexpr std::string_view usage_page_start = "<!doctype html>\n<!-- gpusol usage -->";

std::string usage_page(const UsageReport& report, const TimeFormat& format);

}  // namespace gpusol
