#pragma once

#include "analysis/sizing/demand.hpp"
#include "model/frame.hpp"

namespace gpusol::sizing {

/// An empty demand, with the name and the kind of the group that the workload belongs to.
Demand name_group(GroupBy by, const std::string& node, const Workload& workload);

}  // namespace gpusol::sizing
