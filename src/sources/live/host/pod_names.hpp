#pragma once

#include "model/frame.hpp"

namespace gpusol {

/// Gives a pod its name, namespace and container, which only the names of the kubelet's logs tell without
/// asking Kubernetes. `cgroups` is the text of /proc/PID/cgroup for one of its processes.
void name_pod(Workload& pod, const std::string& kubelet_logs, std::string_view cgroups);

}  // namespace gpusol
