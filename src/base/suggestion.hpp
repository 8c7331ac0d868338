#pragma once

#include <span>
#include <string>

namespace gpusol {

/// Its letters and digits, in lower case.
std::string bare_name(std::string_view name);

/// " Did you mean 'a' or 'b'?" for the few names that are most like a wrong one. Empty if none is.
std::string suggestion(std::string_view wrong, std::span<const std::string> names);

}  // namespace gpusol
