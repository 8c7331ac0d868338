#include "sources/live/host/pod_names.hpp"

#include "base/strings.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

// Kubernetes allows no underscore in any of these names.
void name_pod(Workload& pod, const std::string& kubelet_logs, std::string_view cgroups) {
  const std::string uid = pod.id.substr(pod.id.find('/') + 1);
  for (const std::string& folder : list_directory(kubelet_logs + "/pods")) {
    const auto parts = split(folder, '_');  // NAMESPACE_POD_UID
    if (parts.size() != 3 || parts[2] != uid) continue;
    pod.name_space = parts[0];
    pod.name = parts[1];
  }
  if (pod.name.empty()) return;
  for (const std::string& file : list_directory(kubelet_logs + "/containers")) {
    std::string_view rest = file;  // POD_NAMESPACE_CONTAINER-ID.log
    if (take_until(rest, '_') != pod.name || take_until(rest, '_') != pod.name_space) continue;
    const auto hyphen = rest.rfind('-');
    auto id = rest.substr(hyphen + 1);
    if (id = take_until(id, '.'); !id.empty() && cgroups.contains(id)) pod.container = rest.substr(0, hyphen);
  }
}

}  // namespace gpusol
