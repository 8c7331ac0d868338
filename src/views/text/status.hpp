#pragma once

#include "analysis/ceiling/server_ceiling.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string status_text(const Frame& frame, std::span<const ServerCeiling> ceilings,
                        const TimeFormat& format);

}  // namespace gpusol
