#include "analysis/plan/naming.hpp"

#include "analysis/usage/workload_name.hpp"

namespace gpusol::planning {

Demand name_group(GroupBy by, const std::string& node, const Workload& workload) {
  if (by == GroupBy::Namespace)
    return {.name = workload.name_space.empty() ? "(no namespace)" : workload.name_space, .is_single = false};
  if (by == GroupBy::User)
    return {.name = workload.user.empty() ? "(no user)" : workload.user, .is_single = false};
  auto [name, object] = by == GroupBy::Job ? name_job(node, workload) : name_workload(node, workload);
  return {.name = std::move(name),
          .scheduler = workload.scheduler,
          .name_space = workload.name_space,
          .user = workload.user,
          .object = std::move(object)};
}

}  // namespace gpusol::planning
