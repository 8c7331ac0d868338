#include "model/frame_json.hpp"
#include "views/json/documents.hpp"

namespace gpusol {

std::string_view frame_json(JsonWriter& json, const Frame& frame) {
  json.object([&] {
    write_frame_members(json, frame);
    json.key("assessment").object([&] {
      for (const auto* list : {"findings", "health", "ceilings"}) json.key(list).empty_array();
    });
  });
  return json.finish_line();
}

std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame) {
  json.object([&] { write_frame_members(json, frame); });
  return json.finish_line();
}

}  // namespace gpusol
