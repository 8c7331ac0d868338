#pragma once

#include "analysis/report/report.hpp"
#include "model/notices.hpp"
#include "views/text/format.hpp"

namespace gpusol {

inline constexpr std::string_view report_page_start = "<!doctype html>\n<!-- gpusol report -->";

/// The report as one page that loads nothing from anywhere.
std::string report_page(const Report& report, const TimeFormat& format);

/// The JSON that web/charts.js draws: all signals on one grid of times, whatever the run's length.
std::string chart_data(const Report& report);

/// The GPUs that get a line and a waterfall of their own. Of very many, those with findings come first.
std::vector<const GpuSeries*> shown_gpus(const RunSeries& series, const Report& report);

}  // namespace gpusol
