#include "model/frame_json.hpp"
#include "views/json/appraisal.hpp"
#include "views/json/documents.hpp"

namespace gpusol {

std::string_view frame_json(JsonWriter& json, const Frame& frame, std::span<const Finding> findings,
                            std::span<const ServerCeiling> ceilings) {
  json.object([&] {
    write_frame_members(json, frame);
    json.key("assessment").object([&] {
      json.key("findings").objects(findings, [&](JsonWriter&, const Finding& finding) {
        write_finding(json, finding, frame.clock, nullptr);
      });
      json.key("health").empty_array();
      json.key("ceilings").objects(ceilings, write_ceiling);
    });
  });
  return json.finish_line();
}

std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame) {
  json.object([&] { write_frame_members(json, frame); });
  return json.finish_line();
}

}  // namespace gpusol
