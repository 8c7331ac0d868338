#pragma once

#include <string>

#include "analysis/summary.hpp"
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

}  // namespace gpusol
