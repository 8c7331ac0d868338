#include "views/json/frame.hpp"

#include "model/frame_json.hpp"
#include "views/json/ceiling.hpp"
#include "views/json/findings.hpp"
#include "views/text/servers.hpp"

namespace gpusol {

void write_waterfall(JsonWriter& json, const Waterfall& waterfall) {
  for (const auto& step : waterfall_steps) json.key(step.key).number(waterfall.*step.field);
}

std::string_view frame_json(JsonWriter& json, const Frame& frame, const Assessment& assessment,
                            bool with_waterfalls) {
  json.object([&] {
    write_frame_members(json, frame);
    json.key("assessment").object([&] {
      json.key("verdict").text(assessment.headline.text());
      json.key("findings").objects(assessment.findings, [&](JsonWriter&, const Finding& finding) {
        write_current_finding(json, finding, frame);
      });
      write_faults(json.key("health"), assessment.faults, frame.clock);
      json.key("ceilings").objects(assessment.ceilings, write_ceiling);
      if (!with_waterfalls) return;
      write_fault_groups(json, assessment.faults, frame.clock);
      json.key("servers").objects(server_facts(frame, assessment.ceilings), write_facts);
      json.key("waterfalls").objects(frame.gpus, [&](JsonWriter&, const Gpu& gpu) {
        json.key("gpu").text(gpu.id);
        write_waterfall(json, waterfall_of(gpu.readings, gpu.name).value_or(Waterfall{}));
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
