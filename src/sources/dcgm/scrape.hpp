#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/frame.hpp"

namespace gpusol {

struct ScrapedGpu {
  GpuReadings card;
  std::map<int, GpuReadings> slices;  ///< By GPU instance.
};

/// By UUID.
using Scrape = std::map<std::string, ScrapedGpu, std::less<>>;

/// The GPUs in one reply of dcgm-exporter, with their profiling fields. Other lines are skipped.
Scrape parse_scrape(std::string_view text);

}  // namespace gpusol
