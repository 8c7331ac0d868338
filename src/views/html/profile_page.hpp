#pragma once

#include "analysis/profile/profile.hpp"

namespace gpusol {

inline constexpr std::string_view profile_page_start = "<!doctype html>\n<!-- gpusol profile -->";

std::string profile_page(const profiling::Profile& profile);

/// The GPU's operators by their arithmetic for each byte and their rate, under its peaks. Empty if none has
/// both.
std::string roofline_figure(const profiling::GpuProfile& gpu);

}  // namespace gpusol
