#pragma once

#include <simdjson.h>

#include <string_view>

#include "base/reading.hpp"

// For source files that read JSON. It needs simdjson's headers.
namespace gpusol {

/// A member that is absent or of another type carries an error, and so does all that is under it.
using Json = simdjson::simdjson_result<simdjson::dom::element>;

template <class T>
T value_or(const Json& json, T fallback) {
  T value{};
  return json.get(value) == simdjson::SUCCESS ? value : fallback;
}

inline std::string_view text(const Json& json) { return value_or<std::string_view>(json, {}); }

inline Reading number(const Json& json) {
  return json.is_number() ? Reading{value_or(json, 0.0)} : Reading{};
}

void for_each(const Json& json, const auto& visit) {
  simdjson::dom::array items;
  if (json.get(items) != simdjson::SUCCESS) return;
  for (const auto item : items) visit(Json{simdjson::dom::element{item}});
}

void for_each_member(const Json& json, const auto& visit) {
  simdjson::dom::object members;
  if (json.get(members) != simdjson::SUCCESS) return;
  for (const auto [key, value] : members) visit(key, Json{simdjson::dom::element{value}});
}

}  // namespace gpusol
