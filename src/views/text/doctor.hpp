#pragma once

#include "analysis/doctor/doctor_report.hpp"
#include "views/text/format.hpp"

namespace gpusol {

std::string doctor_text(const DoctorReport& report);
std::string chip_plan_text(const ChipPlan& plan);

}  // namespace gpusol
