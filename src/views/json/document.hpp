#pragma once

#include <string_view>

#include "base/json_writer.hpp"
#include "model/notices.hpp"

// Each document is one line, which is valid until its writer is used again.

namespace gpusol {

/// A document of that type, in the first version of its schema.
std::string_view document(JsonWriter& json, std::string_view type, std::invocable auto&& write_members) {
  json.object([&] {
    json.key("type").text(type);
    json.key("schema").integer(1);
    write_members();
  });
  return json.finish_line();
}

/// Writes "warnings" and "notes" into an open object.
void write_notices(JsonWriter& json, const Notices& notices);

}  // namespace gpusol
