#pragma once

#include "sources/live/nvidia/cupti/cupti.hpp"
#include "sources/live/nvidia/routes/route.hpp"

namespace gpusol::nvidia {

/// The reason, cause and fix for an error of the CUPTI library at `path`.
RouteFault explain(const CuptiError& error, const std::string& path, const std::string& procfs);

}  // namespace gpusol::nvidia
