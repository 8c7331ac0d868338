#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpusol {

struct WebFile {
  std::string_view type;
  std::string content;
};

/// A part of the agent's page, or the description of its API, by its path. None holds any figure.
std::optional<WebFile> agent_file(std::string_view path);

}  // namespace gpusol
