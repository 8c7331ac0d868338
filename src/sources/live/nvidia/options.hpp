#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "os/net/http_client.hpp"

namespace gpusol::nvidia {

/// Which GPUs PM sampling may open, beside those that the user asked for.
enum class Sampling : std::uint8_t {
  OwnWork,      ///< Those at work for the caller alone.
  OnlyIfAsked,  ///< None. An agent runs for everyone, so no work is its own.
  Trial,        ///< Those and the unused ones. gpusol chose the route to try it out, which is no request.
};

struct Options {
  std::string nvml;   ///< Empty for the driver's own library.
  std::string cupti;  ///< A file or folder. Empty to search.
  std::optional<Url> dcgm_url;
  std::string procfs = "/proc";
  std::vector<std::string> devices;  ///< Whose counters may be taken. Empty for all.
  std::optional<SolSource> route;    ///< Nothing to take the first that works.
  Sampling sampling = Sampling::OwnWork;
  bool keeps_gpus_awake = false;

  [[nodiscard]] bool asks_for_sampling() const {
    return route == SolSource::PmSampling && sampling != Sampling::Trial;
  }

  /// The routes to try for each GPU, from the one that disturbs least.
  [[nodiscard]] std::vector<SolSource> routes() const {
    if (route) return *route == SolSource::None ? std::vector<SolSource>{} : std::vector{*route};
    // DCGM could not get the counters back from PM sampling.
    return {SolSource::Gpm, dcgm_url ? SolSource::Dcgm : SolSource::PmSampling};
  }
};

}  // namespace gpusol::nvidia
