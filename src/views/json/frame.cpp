#include "model/frame_json.hpp"
#include "views/json/appraisal.hpp"
#include "views/json/documents.hpp"

namespace gpusol {

void write_waterfall(JsonWriter& json, const Waterfall& waterfall) {
  for (const auto& step : waterfall_steps) json.key(step.key).number(waterfall.*step.field);
}

std::string_view frame_json(JsonWriter& json, const Frame& frame, std::span<const Finding> findings,
                            std::span<const ServerCeiling> ceilings, bool with_waterfalls) {
  json.object([&] {
    write_frame_members(json, frame);
    json.key("assessment").object([&] {
      json.key("findings").objects(findings, [&](JsonWriter&, const Finding& finding) {
        write_finding(json, finding, frame.clock, nullptr);
      });
      json.key("health").empty_array();
      json.key("ceilings").objects(ceilings, write_ceiling);
      if (!with_waterfalls) return;
      json.key("waterfalls").objects(frame.gpus, [&](JsonWriter&, const Gpu& gpu) {
        json.key("gpu").text(gpu.id);
        write_waterfall(json, waterfall_of(gpu.readings).value_or(Waterfall{}));
      });
    });
  });
  return json.finish_line();
}

std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame) {
  json.object([&] { write_frame_members(json, frame); });
  return json.finish_line();
}

}  // namespace gpusol
