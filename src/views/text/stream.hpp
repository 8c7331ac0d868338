#pragma once

#include "views/text/format.hpp"

namespace gpusol {

std::string stream_header();

/// A line for each GPU and slice, and one for the host.
std::string stream_lines(const Frame& frame, const TimeFormat& format);

}  // namespace gpusol
