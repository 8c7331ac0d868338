#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpusol {

using Labels = std::map<std::string, std::string, std::less<>>;

/// One sample in Prometheus's text format: `name{label="value"} value [milliseconds]`.
struct ExpositionLine {
  std::string_view series;  ///< The name with its labels, as written.
  std::string_view name;
  Labels labels;
  std::string_view value;
  std::string_view time_ms;
};

std::optional<ExpositionLine> parse_exposition_line(std::string_view line);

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
