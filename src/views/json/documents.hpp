#pragma once

#include <string_view>

#include "analysis/ceiling/study.hpp"
#include "analysis/checkup.hpp"
#include "analysis/comparison.hpp"
#include "analysis/endpoints.hpp"
#include "analysis/lookout.hpp"
#include "analysis/trends.hpp"
#include "analysis/verification.hpp"
#include "model/json_writer.hpp"
#include "model/remarks.hpp"

// Each document is one line, valid until the writer is used again.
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

/// A frame with its assessment, as `status` and `stream` print it. An agent adds the waterfalls, for its
/// page.
std::string_view frame_json(JsonWriter& json, const Frame& frame, const Assessment& assessment,
                            bool with_waterfalls = false);

/// A frame as a recording keeps it. What is derived is left out, so that replay gains from better rules.
std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame);

std::string_view report_json(JsonWriter& json, const Summary& summary, const Appraisal& appraisal,
                             const Remarks& remarks);

std::string_view history_json(JsonWriter& json, const Trends& trends);

/// `names` are those of A and B.
std::string_view comparison_json(JsonWriter& json, const Comparison& comparison,
                                 std::span<const std::string> names);

std::string_view study_json(JsonWriter& json, const ServingStudy& study, bool explains);
std::string_view study_json(JsonWriter& json, const TrainingStudy& study, bool explains);
std::string_view endpoints_json(JsonWriter& json, const Endpoints& endpoints);

void write_remarks(JsonWriter& json, const Remarks& remarks);
void write_waterfall(JsonWriter& json, const Waterfall& waterfall);

/// The members of one entry of "ceilings".
void write_ceiling(JsonWriter& json, const ServerCeiling& ceiling);

std::string_view health_json(JsonWriter& json, const Frame& frame, const NodeHealth& health);
std::string_view checkup_json(JsonWriter& json, const Checkup& checkup);
std::string_view chip_plan_json(JsonWriter& json, const ChipPlan& plan);
std::string_view verification_json(JsonWriter& json, const Verification& verification);

}  // namespace gpusol
