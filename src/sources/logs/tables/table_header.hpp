#pragma once

#include <optional>

#include "sources/logs/columns/layout.hpp"
#include "sources/logs/log_lines.hpp"
#include "sources/logs/tables/row_splitter.hpp"

namespace gpusol {

/// A quick test that most lines which are no header fail.
bool may_be_header(std::string_view line, const LogOptions& options);

/// The header, if the line is one: it names a column as a tool does, or every column that --map names, or the
/// lines `below` have numbers under a name that people give a GPU's figure.
std::optional<TableHeader> header_on_line(std::string_view line, LineSpan below, const LogOptions& options);

/// The header that --columns gives, if the line has that many cells.
std::optional<TableHeader> header_of_given_columns(std::string_view line, const LogOptions& options);

/// The layout of a table whose first lines are `rows`.
Layout table_layout(const TableHeader& header, LineSpan rows, const LogOptions& options);

/// Whether the names in --columns are known, or mapped.
Result<> check_given_columns(const LogOptions& options);

/// Why the rows fit neither the header above them nor each other, and what would help. Empty if they do.
std::string explain_uneven_rows(LineSpan lines);

/// Why lines that have no usable header cannot be read as a table, and what would help. Empty if they are
/// none.
std::string explain_no_header(LineSpan lines, const LogOptions& options);

}  // namespace gpusol
