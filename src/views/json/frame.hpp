#pragma once

#include "analysis/live/live_analyzer.hpp"
#include "analysis/report/waterfall.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// A frame with its assessment, as `status` and `stream` print it. An agent adds the waterfalls, for its
/// page.
std::string_view frame_json(JsonWriter& json, const Frame& frame, const Assessment& assessment,
                            bool with_waterfalls = false);

/// A frame as a recording keeps it. What is derived is left out, so that replay gains from better rules.
std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame);

void write_waterfall(JsonWriter& json, const Waterfall& waterfall);

}  // namespace gpusol
