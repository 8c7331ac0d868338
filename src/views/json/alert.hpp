#pragma once

#include "analysis/live/alert_tracker.hpp"
#include "views/json/document.hpp"

namespace gpusol {

/// The body for a webhook. Chat services show its "text", and pass over the rest.
std::string_view alert_json(JsonWriter& json, const Alert& alert);

}  // namespace gpusol
