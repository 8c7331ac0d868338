#pragma once

#include "os/net/http_client.hpp"
#include "sources/models/named_model.hpp"

namespace gpusol {

struct ServingOptions {
  bool discovers = true;
  std::vector<Url> named;
  std::string key;
  std::optional<NamedModel> model;
};

}  // namespace gpusol
