#include "analysis/usage/workload_name.hpp"

#include <fmt/format.h>

#include <array>

namespace gpusol {
namespace {

/// Removes "-TAIL", if that has a length in the range and only those characters.
bool take_pod_tail(std::string_view& name, std::string_view characters, std::size_t shortest,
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

bool take_pod_number(std::string_view& name) { return take_pod_tail(name, "0123456789", 1, 4); }

// The roles that Kubeflow's operators, Volcano and KubeRay put in the names of a job's pods.
bool take_pod_role(std::string_view& name) {
  constexpr auto roles = std::to_array<std::string_view>(
      {"-master", "-worker", "-launcher", "-chief", "-ps", "-evaluator", "-head"});
  const auto* role = std::ranges::find_if(
      roles, [&](std::string_view end) { return name.size() > end.size() && name.ends_with(end); });
  if (role != roles.end()) name.remove_suffix(role->size());
  return role != roles.end();
}

// Kubernetes names a Deployment's pods NAME-HASH-RANDOM, a Job's NAME-RANDOM and a StatefulSet's NAME-NUMBER.
// A training job's are NAME-ROLE-NUMBER, and a JobSet's NAME-ROLE-NUMBER-NUMBER-RANDOM.
std::pair<std::string_view, std::string_view> controller_of_pod(std::string_view pod) {
  constexpr std::string_view generated = "bcdfghjklmnpqrstvwxz2456789";
  const bool is_generated = take_pod_tail(pod, generated, 5, 5);
  if (is_generated && take_pod_tail(pod, generated, 6, 10)) return {"deployment", pod};
  std::string_view stem = pod;
  const bool is_numbered = take_pod_number(stem);
  std::string_view job = stem;
  const bool is_in_set = is_generated && is_numbered && take_pod_number(job);
  if (take_pod_role(job) || is_in_set) return {"job", job};
  // A number before the random part may be the index of a pod, but also the end of the Job's own name.
  if (is_generated) return {"job", pod};
  return {is_numbered ? "statefulset" : "pod", stem};
}

WorkloadName name_with_peers(const std::string& node, const Workload& workload, bool joins_replicas) {
  if (workload.scheduler == "kubernetes" && !workload.name.empty()) {
    auto [kind, name] = controller_of_pod(workload.name);
    if (!joins_replicas && kind != "job") {
      kind = "pod";
      name = workload.name;
    }
    return {fmt::format("{}/{}", workload.name_space, name), fmt::format("{}/{}", kind, name)};
  }
  // A PID means something only on its node.
  const bool is_local = workload.scheduler.empty() && !node.empty();
  return {is_local ? node + '/' + workload.id : workload.id, workload.name};
}

}  // namespace

WorkloadName name_workload(const std::string& node, const Workload& workload) {
  return name_with_peers(node, workload, true);
}

WorkloadName name_job(const std::string& node, const Workload& workload) {
  return name_with_peers(node, workload, false);
}

}  // namespace gpusol
