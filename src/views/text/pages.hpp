#pragma once

#include <string>

#include "analysis/checkup.hpp"
#include "analysis/summary.hpp"
#include "analysis/verification.hpp"
#include "model/remarks.hpp"
#include "views/text/format.hpp"

// Plain text of at most 80 columns.
namespace gpusol {

std::string status_text(const Frame& frame, const TimeFormat& format);

std::string stream_header();

/// A line for each GPU and slice, and one for the host.
std::string stream_lines(const Frame& frame, const TimeFormat& format);

std::string report_text(const Summary& summary, const Remarks& remarks, const TimeFormat& format);

std::string remarks_text(const Remarks& remarks);

std::string checkup_text(const Checkup& checkup);
std::string chip_plan_text(const ChipPlan& plan);
std::string verification_text(const Verification& verification);

}  // namespace gpusol
