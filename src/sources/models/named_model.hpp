#pragma once

#include "model/serving.hpp"

namespace gpusol {

struct NamedModel {
  std::string name;
  Model model;
};

/// Gives the model to a server whose own is not known.
inline void supply_model(const std::optional<NamedModel>& named, Server& server) {
  if (!named || server.settings.model) return;
  server.settings.model = named->model;
  server.model_problem.clear();
  if (server.model_name.empty()) server.model_name = named->name;
}

}  // namespace gpusol
