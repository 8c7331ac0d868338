#include "sources/models/module_pattern.hpp"

#include <fnmatch.h>

#include "base/strings.hpp"

namespace gpusol {
namespace {

// Checkpoints put the layers under different roots, and a pattern shows which its own has.
std::string_view root_in(std::string_view pattern) {
  const std::size_t language_model = pattern.find("language_model");
  if (language_model != std::string_view::npos) {
    if (pattern.contains("backbone")) return "language_model.backbone.";
    if (pattern.find("model", language_model + 14) != std::string_view::npos) return "language_model.model.";
    return language_model == 0 ? "language_model." : "model.language_model.";
  }
  if (pattern.contains("backbone")) return "backbone.";
  if (pattern.contains("thinker")) return "thinker.model.";
  return pattern.starts_with("layers") || pattern.starts_with("^layers") ? "" : "model.";
}

}  // namespace

Result<ModulePattern> ModulePattern::parse(std::string_view text) {
  ModulePattern pattern;
  const bool is_regex = take_prefix(text, "re:");
  pattern.root_ = root_in(text);
  if (is_regex) {
    auto regex = Regex::compile(fmt::format("^(?:{})", text));
    if (!regex) return failure("its quantization's pattern '{}' cannot be read: {}", text, regex.error());
    pattern.regex_ = std::move(*regex);
    return pattern;
  }
  for (const std::string_view end : {".weight", "."}) {
    if (text.ends_with(end)) text.remove_suffix(end.size());
  }
  pattern.text_ = text;
  if (const std::size_t at = text.find("layers."); at != std::string_view::npos) {
    text.remove_prefix(at + 7);
    pattern.layer_ = to_integer<std::size_t>(take_until(text, '.'));
  }
  return pattern;
}

bool ModulePattern::matches(std::string_view matrix) {
  std::string name{matrix};
  if (matrix.starts_with("layers")) {
    name.insert(0, root_);
  } else if (text_.ends_with(matrix)) {
    return !text_.contains("mtp");
  }
  if (regex_) return regex_->search(name);
  if (text_.contains('*'))
    return ::fnmatch(text_.c_str(), name.c_str(), 0) == 0 ||
           ::fnmatch((text_ + ".*").c_str(), name.c_str(), 0) == 0;
  return ('.' + name + '.').contains('.' + text_ + '.');
}

}  // namespace gpusol
