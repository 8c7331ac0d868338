#pragma once

#include "model/serving.hpp"
#include "platform/http.hpp"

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

struct ServingOptions {
  bool discovers = true;
  std::vector<Url> named;
  std::string key;
  std::optional<NamedModel> model;
};

}  // namespace gpusol
