#pragma once

#include "base/time.hpp"
#include "os/net/http_client.hpp"

namespace gpusol {

struct PrometheusOptions {
  HttpCall call;             ///< With the address before "/api/v1", and the credentials.
  std::string token_file;    ///< Read again for each request, since a token may be replaced while it runs.
  std::string matchers;      ///< What stands between a selector's braces.
  std::string own_matchers;  ///< More of them, for the series of gpusol's agent alone.
  Time from, to;
  std::chrono::seconds step{300};
  bool starts_at_from = false;  ///< The first step begins at `from`, and not at a round time.
  bool follows = false;         ///< It goes on past `to`, as time does.
  bool for_sizing = false;      ///< Only what a plan needs is asked for.
  bool for_hours = false;       ///< Only what the ledger needs.
  std::string label;            ///< The name of the label whose values GPUs and workloads get.
};

}  // namespace gpusol
