#pragma once

#include <optional>
#include <string>

#include "base/regex.hpp"

namespace gpusol {

/// An entry of a quantization's list of modules: a name, a part of one, a glob, or "re:" and a regular
/// expression.
class ModulePattern {
 public:
  static Result<ModulePattern> parse(std::string_view text);

  /// The one layer that it can match, if it names one.
  [[nodiscard]] std::optional<std::size_t> layer() const { return layer_; }

  /// Whether it matches a matrix such as "layers.3.mlp.up_proj" or "lm_head", or a module that holds it.
  bool matches(std::string_view matrix);

 private:
  std::string text_;
  std::optional<Regex> regex_;
  std::optional<std::size_t> layer_;
  std::string_view root_;  ///< What its checkpoint has in front of "layers".
};

}  // namespace gpusol
