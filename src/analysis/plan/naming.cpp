#include "analysis/plan/naming.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusol::planning {
namespace {

/// Removes "-TAIL", if that has a length in the range and only those characters.
bool take_tail(std::string_view& name, std::string_view characters, std::size_t shortest,
               std::size_t longest) {
  const auto dash = name.rfind('-');
  if (dash == std::string_view::npos || dash == 0) return false;
  const auto tail = name.substr(dash + 1);
  if (tail.size() < shortest || tail.size() > longest ||
      tail.find_first_not_of(characters) != std::string_view::npos)
    return false;
  name = name.substr(0, dash);
  return true;
}

// Kubernetes names a Deployment's pods NAME-HASH-RANDOM, a Job's NAME-RANDOM and a StatefulSet's NAME-NUMBER.
std::pair<std::string_view, std::string_view> controller_of(std::string_view pod) {
  constexpr std::string_view generated = "bcdfghjklmnpqrstvwxz2456789";
  if (take_tail(pod, generated, 5, 5)) {
    const std::string_view kind = take_tail(pod, generated, 6, 10) ? "deployment" : "job";
    return {kind, pod};
  }
  const std::string_view kind = take_tail(pod, "0123456789", 1, 4) ? "statefulset" : "pod";
  return {kind, pod};
}

}  // namespace

Demand name_group(GroupBy by, const std::string& node, const Workload& workload) {
  if (by == GroupBy::Namespace)
    return {.name = workload.name_space.empty() ? "(no namespace)" : workload.name_space, .is_single = false};
  if (by == GroupBy::User)
    return {.name = workload.user.empty() ? "(no user)" : workload.user, .is_single = false};
  Demand group{.name = workload.id,
               .scheduler = workload.scheduler,
               .name_space = workload.name_space,
               .user = workload.user};
  if (workload.scheduler == "kubernetes" && !workload.name.empty()) {
    auto [kind, name] = controller_of(workload.name);
    if (by == GroupBy::Job && kind != "job")
      std::tie(kind, name) = std::pair<std::string_view, std::string_view>{"pod", workload.name};
    group.name = fmt::format("{}/{}", workload.name_space, name);
    group.object = fmt::format("{}/{}", kind, name);
    return group;
  }
  // A PID means something only on its node.
  if (workload.scheduler.empty() && !node.empty()) group.name = node + '/' + workload.id;
  if (!workload.name.empty()) group.object = workload.name;
  return group;
}

}  // namespace gpusol::planning
