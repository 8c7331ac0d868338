#pragma once

#include <string_view>

#include "analysis/summary.hpp"
#include "model/json_writer.hpp"
#include "model/remarks.hpp"

// Each document is one line, valid until the writer is used again.
namespace gpusol {

/// A frame with its assessment, as `status` and `stream` print it.
std::string_view frame_json(JsonWriter& json, const Frame& frame);

/// A frame as a recording keeps it. What is derived is left out, so that replay gains from better rules.
std::string_view recorded_frame_json(JsonWriter& json, const Frame& frame);

std::string_view report_json(JsonWriter& json, const Summary& summary, const Remarks& remarks);

}  // namespace gpusol
