#pragma once

#include <functional>

#include "base/result.hpp"
#include "model/serving.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

/// Whose files and variables a model is looked for in.
struct ModelPlace {
  std::function<SystemResult<std::string>(const std::string& path)> read;
  std::function<std::string(const std::string& name)> variable;
  std::string download_folder, revision;  ///< If a server was given them.
};

/// The lists of a model with many experts have an entry for each.
inline constexpr std::size_t largest_config_bytes = 64U << 20U;

/// This process's own.
ModelPlace own_model_place();

/// `name` is a config.json, its folder, or a repository in the Hugging Face cache. Nothing is downloaded.
Result<Model> find_model(const std::string& name, const ModelPlace& place,
                         std::optional<Storage> weights = {});

/// The same in this process's own place, where a name that is not found gets suggestions.
Result<Model> find_own_model(const std::string& name, std::optional<Storage> weights = {});

}  // namespace gpusol
