#pragma once

#include "analysis/thresholds.hpp"
#include "commands/options/source_options.hpp"
#include "views/tui/appearance.hpp"

namespace gpusol {

struct TopRequest {
  SourceOptions source;
  Thresholds thresholds;
  tui::Appearance appearance;
  std::string recording;  ///< Empty for none.
  double speed = 0;       ///< Of a replay. 0 to go by the file's interval.
};

}  // namespace gpusol
