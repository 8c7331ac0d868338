#pragma once

#include "analysis/live/live_analyzer.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string status_text(const Frame& frame, const Assessment& assessment, const TimeFormat& format);

}  // namespace gpusol
