#pragma once

#include <span>

#include "analysis/sizing/follow_up.hpp"
#include "model/json_writer.hpp"

namespace gpusol {

std::string_view plan_json(JsonWriter& json, const sizing::Plan& plan, const Remarks& remarks);
std::string_view follow_up_json(JsonWriter& json, std::span<const sizing::FollowUp> results,
                                const Remarks& remarks);

}  // namespace gpusol
