#include "model/serving.hpp"

#include <algorithm>

namespace gpusol {

EngineRole engine_role_named(std::string_view name) {
  const auto* found = std::ranges::find(engine_role_names, name);
  return found != engine_role_names.end() ? static_cast<EngineRole>(found - engine_role_names.begin())
                                          : EngineRole::Both;
}

}  // namespace gpusol
