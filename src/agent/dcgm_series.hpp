#pragma once

#include "model/frame.hpp"
#include "views/prometheus/exposition.hpp"

namespace gpusol {

/// dcgm-exporter's default series, with its labels and units.
void add_dcgm_series(prometheus::Exposition& out, const Frame& frame, const std::string& procfs);

}  // namespace gpusol
