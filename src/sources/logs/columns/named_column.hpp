#pragma once

#include <optional>
#include <span>
#include <string>

#include "sources/logs/column.hpp"
#include "sources/logs/columns/column_sample.hpp"
#include "sources/logs/columns/header_words.hpp"
#include "sources/logs/row.hpp"

namespace gpusol {

/// A column while its meaning is worked out.
struct NamedColumn {
  std::string_view header;
  HeaderWords words;
  const ColumnSample* sample;
  Column column;
  bool is_settled = false;  ///< A tool's own name or --map has said what it is, if only that it is not read.
  std::string unit;         ///< That its words, cells or range showed.
  std::string
      likely_field;  ///< If it is left out as unclear: the FIELD[:UNIT] of a --map that would settle it.
  std::optional<Row> gpu;  ///< The GPU that its name is about. The row has no readings.
};

/// Gives figures to the columns that are not settled, by their words, their units and the range of their
/// values. docs/logs.md has the rules.
void guess_figures(std::span<NamedColumn> columns, bool file_names_gpu);

/// DCGM's counters run from 0 to 1, but people also save them in percent under the same names.
void find_counters_in_percent(std::span<NamedColumn> columns);

/// Leaves the role of the time to the one column that suits it best.
void choose_time_column(std::span<NamedColumn> columns);

/// Checks the columns that seem to name a GPU, a node or a workload against their values.
void settle_identities(std::span<NamedColumn> columns);

}  // namespace gpusol
