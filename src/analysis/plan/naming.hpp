#pragma once

#include "analysis/plan/demand.hpp"
#include "model/frame.hpp"

namespace gpusol::planning {

/// An empty demand, with the name and the kind of the group that the workload belongs to.
Demand name_group(GroupBy by, const std::string& node, const Workload& workload);

}  // namespace gpusol::planning
