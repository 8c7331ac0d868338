#pragma once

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

/// The result points into `labels`.
DcgmOrigin dcgm_origin(const Labels& labels);

}  // namespace gpusol
