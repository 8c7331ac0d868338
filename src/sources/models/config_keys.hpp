#pragma once

#include <map>
#include <string>

#include "base/json_reader.hpp"
#include "base/result.hpp"

namespace gpusol {

/// The keys of a config.json that describe the language model. It remembers which were asked for, so that a
/// key that nothing understands can be named, and the first reason why the model cannot be described.
///
/// `names` are the spellings of one key, with spaces between them. A nested key is "outer.inner".
class ConfigKeys {
 public:
  /// The document must outlive it.
  explicit ConfigKeys(const Json& whole);

  /// For the keys that the config leaves out. The document must outlive it.
  void set_defaults(const Json& defaults) { defaults_ = defaults; }

  /// The first that is not null. A key that is null in the config does not take its default.
  Json find(std::string_view names);

  Reading number_of(std::string_view names) { return number(find(names)); }
  bool flag(std::string_view names, bool fallback = false) { return value_or(find(names), fallback); }

  /// A size that the model must have. If it is absent, the model is refused, and this is 1.
  double size(std::string_view names) { return checked_size(find(names), names); }

  /// A size that may be absent, null or 0.
  double size_or(std::string_view names, double fallback);

  /// A size that is one number for all layers, or a list with an entry for each.
  double size_at(std::string_view names, std::size_t layer);

  /// The layer's entry, if the key is a list. One that is too short refuses the model.
  std::optional<Json> entry(std::string_view names, std::size_t layer);

  /// Whether the number is in the key's list, if it is one.
  std::optional<bool> lists(std::string_view names, double value);

  template <class... Args>
  void refuse(fmt::format_string<Args...> format, Args&&... args) {
    if (problem_.empty()) problem_ = fmt::format(format, std::forward<Args>(args)...);
  }
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// The keys that nothing has asked for, but for those that are null, false, 0 or empty.
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> unread() const;

 private:
  double checked_size(const Json& value, std::string_view names);

  struct Key {
    Json value;
    bool is_read = false;
  };
  std::map<std::string, Key, std::less<>> keys_;
  Json defaults_;
  std::string problem_;
};

/// Whether the text contains one of the words, which have spaces between them.
bool contains_any_of(std::string_view text, std::string_view words);

}  // namespace gpusol
