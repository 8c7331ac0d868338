#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "os/net/http_client.hpp"

namespace gpusol::nvidia {

struct Options {
  std::string nvml;   ///< Empty for the driver's own library.
  std::string cupti;  ///< A file or folder. Empty to search.
  std::optional<Url> dcgm_url;
  std::string procfs = "/proc";
  std::vector<std::string> devices;  ///< Whose counters may be taken. Empty for all.
  std::optional<SolSource> route;    ///< Nothing to take the first that works.

  /// The routes to try for each GPU, from the one that disturbs least.
  [[nodiscard]] std::vector<SolSource> routes() const {
    if (route) return *route == SolSource::None ? std::vector<SolSource>{} : std::vector{*route};
    if (dcgm_url) return {SolSource::Gpm, SolSource::Dcgm, SolSource::PmSampling};
    return {SolSource::Gpm, SolSource::PmSampling};
  }
};

}  // namespace gpusol::nvidia
