#pragma once

#include "base/time.hpp"
#include "os/log.hpp"
#include "os/net/url.hpp"

namespace gpusol {

struct ServerTraceRequest {
  Url url;
  std::string key;
  std::string folder;  ///< Where the server writes its traces. Empty to find that out.
  std::string procfs;
};

/// Has a running vLLM or SGLang record a few steps, through its own routes, and returns the files that it
/// wrote. It warns first. Once the server records, it is always told to stop, also after Ctrl-C.
Result<std::vector<std::string>> trace_server(const ServerTraceRequest& request, const Log& log);

}  // namespace gpusol
