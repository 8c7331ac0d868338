#pragma once

#include <string>
#include <string_view>

namespace gpusol {

// How each kind of page begins, so that an earlier one can be told from any other file.
inline constexpr std::string_view report_page_start = "<!doctype html>\n<!-- gpusol report -->";
inline constexpr std::string_view plan_page_start = "<!doctype html>\n<!-- gpusol plan -->";
inline constexpr std::string_view usage_page_start = "<!doctype html>\n<!-- gpusol usage -->";
inline constexpr std::string_view profile_page_start = "<!doctype html>\n<!-- gpusol profile -->";

/// One file that loads nothing: a JSON document, and the scripts of web/ that lay it out. `zone` is the name
/// of the time zone for all of its times.
std::string saved_page(std::string_view start, std::string_view document, std::string_view zone);

}  // namespace gpusol
