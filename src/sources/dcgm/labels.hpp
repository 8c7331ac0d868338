#pragma once

#include <vector>

#include "sources/prometheus/exposition.hpp"

namespace gpusol {

/// What dcgm-exporter's labels say, under the names of all its versions. Empty is unknown.
struct DcgmOrigin {
  std::string_view node, uuid, pci_address, model;
  std::optional<int> index;
  std::optional<int> instance_id;
  std::string_view profile;
  std::string_view pod, name_space, job;
};

/// The names that a label may have on a GPU's series, the surest first.
std::vector<std::string> spellings_of_label(const std::string& name);

/// Its value under any of those. Empty if it is not there, or `name` is empty.
std::string value_of_label(const Labels& labels, const std::string& name);

/// The result points into `labels`.
DcgmOrigin dcgm_origin(const Labels& labels);

}  // namespace gpusol
