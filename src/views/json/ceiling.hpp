#pragma once

#include "analysis/ceiling/endpoints.hpp"
#include "analysis/ceiling/estimate.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view ceiling_json(JsonWriter& json, const ServingEstimate& estimate, bool explains);
std::string_view ceiling_json(JsonWriter& json, const TrainingEstimate& estimate, bool explains);

std::string_view gpu_list_json(JsonWriter& json, std::span<const NamedDatasheet> gpus);

std::string_view endpoints_json(JsonWriter& json, const Endpoints& endpoints);

/// The members of one entry of "ceilings".
void write_ceiling(JsonWriter& json, const ServerCeiling& ceiling);

}  // namespace gpusol
