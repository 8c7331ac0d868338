#pragma once

#include "analysis/usage/usage_report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string usage_text(const UsageReport& report, const TimeFormat& format);

// The rest is shared with the page. A row's first cell is a name, and the others are figures.
using UsageRow = std::vector<std::string>;

std::string usage_span(const UsageReport& report, const TimeFormat& format);

/// The headings, and then the installed hours and their parts, which are indented.
std::vector<UsageRow> usage_total_rows(const UsageReport& report);

/// The headings, and then the first `count` groups. One more row has the sum of any others.
std::vector<UsageRow> usage_group_rows(const UsageReport& report, std::size_t count);

/// A job's owner, times and main finding, in sentences.
std::string job_words(const JobFacts& job, Clock clock, const TimeFormat& format);

}  // namespace gpusol
