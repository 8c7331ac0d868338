#pragma once

#include "analysis/usage/usage_report.hpp"

namespace gpusol {

/// A row for each group, and no total, so that a spreadsheet can add the columns up.
std::string usage_csv(const UsageReport& report);

}  // namespace gpusol
