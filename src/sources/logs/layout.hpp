#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/logs/options.hpp"

namespace gpusol {

/// A table's separator, and what each of its columns means.
struct Layout {
  char separator = ',';
  std::vector<std::string> headers;
  std::vector<Column> columns;

  [[nodiscard]] bool has(Role role) const;
  [[nodiscard]] bool names_gpu() const;
};

/// The layout, if the line is a header: one with a column that nvidia-smi, DCGM or gpusol writes, or
/// with every column that --map names.
std::optional<Layout> layout_of_header(std::string_view line, const LogOptions& options);

/// The layout that --columns gives, if the line has that many cells.
std::optional<Layout> layout_of_given_columns(std::string_view line, const LogOptions& options);

/// Whether the names in --columns are known, or mapped.
Result<> check_given_columns(const LogOptions& options);

/// Why text that has no usable header cannot be read as a table, and what would help.
std::string explain_no_layout(std::string_view text, const LogOptions& options);

}  // namespace gpusol
