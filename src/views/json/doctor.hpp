#pragma once

#include "analysis/doctor/doctor_report.hpp"
#include "views/json/document.hpp"

namespace gpusol {

std::string_view doctor_json(JsonWriter& json, const DoctorReport& report);
std::string_view chip_plan_json(JsonWriter& json, const ChipPlan& plan);

}  // namespace gpusol
