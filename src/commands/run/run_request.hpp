#pragma once

#include "commands/options/job_options.hpp"
#include "os/time_zone.hpp"
#include "sources/live/capture/tracer.hpp"
#include "sources/live/live_options.hpp"

namespace gpusol {

struct RunRequest {
  std::vector<std::string> command;
  LiveOptions live;
  Selection selection;
  TimeZone zone;
  AnalysisOptions analysis;
  JobOptions job;
  std::string recording;             ///< Empty for none.
  std::optional<Profiler> profiler;  ///< None without --profile.
  std::string profile_folder;
};

}  // namespace gpusol
