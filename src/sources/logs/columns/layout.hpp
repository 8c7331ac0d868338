#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/notices.hpp"
#include "sources/logs/columns/column_sample.hpp"
#include "sources/logs/options.hpp"
#include "sources/logs/row.hpp"

namespace gpusol {

/// What each column of a table, or each field of a record, means.
struct Layout {
  std::vector<std::string> headers;
  std::vector<Column> columns;
  std::vector<Row> gpus;    ///< Of a table with columns for each GPU. The rows have no readings.
  std::vector<Note> notes;  ///< How the columns were taken, and which were not.
  std::string
      unclear_maps;  ///< The --map options that would settle the columns that were left out as unclear.
  std::size_t mappings_found = 0;

  [[nodiscard]] bool has(Role role) const;
  [[nodiscard]] bool has_readings() const;
  [[nodiscard]] bool names_gpu() const;
  /// Whether its rows are about processes, and not about whole GPUs.
  [[nodiscard]] bool is_of_processes() const;

  /// Why a layout without readings cannot be read, and what would help.
  [[nodiscard]] std::string explain_no_readings() const;
};

/// Goes by --map, then by the names that tools write, and then by the words of the names and the `samples`.
/// Without samples, nothing is guessed.
Layout make_layout(std::vector<std::string> headers, std::span<const ColumnSample> samples,
                   const LogOptions& options);

/// The places of the headers that a --map means.
std::vector<std::size_t> positions_of(const ColumnMapping& mapping, std::span<const std::string> headers);

}  // namespace gpusol
