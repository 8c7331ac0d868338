#pragma once

#include <span>

#include "sources/logs/columns/named_column.hpp"

// The columns that gpusol knows by name.
namespace gpusol {

/// Settles the columns that are named as a tool names them, and gives a role to those that name a time, a GPU
/// or a workload. With `knows_own_keys`, gpusol's own keys count in any table.
void name_known_columns(std::span<NamedColumn> columns, bool knows_own_keys);

/// Takes the columns that are left as nvidia-smi's fields in another spelling, as in "clocks_max_sm".
void name_remaining_columns(std::span<NamedColumn> columns);

/// Whether nvidia-smi or gpusol writes a column of that name, or people use it for a time or a GPU.
bool is_known_column(std::string_view header);

}  // namespace gpusol
