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

}  // namespace gpusol
