#include "sources/dcgm/labels.hpp"

#include "base/strings.hpp"

namespace gpusol {

std::vector<std::string> spellings_of_label(const std::string& name) {
  return {"exported_" + name, name, "label_" + name};
}

std::string value_of_label(const Labels& labels, const std::string& name) {
  if (name.empty()) return {};
  for (const std::string& spelling : spellings_of_label(name)) {
    if (const auto found = labels.find(spelling); found != labels.end()) return found->second;
  }
  return {};
}

DcgmOrigin dcgm_origin(const Labels& labels) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) -> std::string_view {
    for (const auto name : names) {
      // Some collectors turn every name to lower case.
      for (const auto& [label, value] : labels) {
        if (!value.empty() && equals_ignoring_case(label, name)) return value;
      }
    }
    return {};
  };
  DcgmOrigin origin{.node = first_of({"Hostname", "node", "instance"}),
                    .uuid = first_of({"UUID"}),
                    .pci_address = first_of({"pci_bus_id"}),
                    .model = first_of({"modelName"}),
                    .index = to_integer(first_of({"gpu", "gpu_id"})),
                    .instance_id = to_integer(first_of({"GPU_I_ID"})),
                    .profile = first_of({"GPU_I_PROFILE"}),
                    .pod = first_of({"exported_pod", "pod", "pod_name"}),
                    .name_space = first_of({"exported_namespace", "namespace", "pod_namespace"}),
                    .job = first_of({"hpc_job"})};
  // Prometheus labels a GPU that no pod holds with the exporter's own pod.
  if (origin.pod.contains("dcgm-exporter")) origin.pod = origin.name_space = {};
  return origin;
}

}  // namespace gpusol
