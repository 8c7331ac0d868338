#pragma once

#include "base/strings.hpp"

namespace gpusol {

/// What two spellings of a node's name have in common: "gpu01" for "GPU01.example.org". An address stays
/// whole.
inline std::string plain_node_name(std::string_view name) {
  return lower_case(std::ranges::any_of(name, is_letter) ? name.substr(0, name.find('.')) : name);
}

}  // namespace gpusol
