#pragma once

#include <optional>
#include <string_view>

#include "sources/logs/column.hpp"

// The columns that gpusol knows by name. Every `key` is as `column_name` makes it.
namespace gpusol {

/// Which tool wrote a header. Short names such as "sm" and "POWER" mean something only in its own.
enum class Dialect : std::uint8_t { General, SmiDmon, DcgmiDmon, Gpusol };

std::optional<Column> known_column(std::string_view key, Dialect dialect);

}  // namespace gpusol
