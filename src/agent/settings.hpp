#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "analysis/thresholds.hpp"
#include "analysis/usage/prices.hpp"
#include "base/time.hpp"
#include "model/frame.hpp"
#include "model/notices.hpp"
#include "model/serving.hpp"
#include "os/net/url.hpp"

namespace gpusol {

/// Where an agent's frames come from.
enum class AgentInput : std::uint8_t { Machine, StandardInput, Files };

struct AccessSettings {
  std::string token;  ///< Empty if none is asked for.
  std::string listen_host;
  std::vector<std::string> host_names;  ///< More names that the agent is reached by, in lower case.
  bool shows_arguments = false;
  std::optional<gid_t> pause_group;
};

struct HistorySettings {
  std::string path;       ///< Empty to keep none.
  bool is_named = false;  ///< The user chose the path, so one that cannot be used is an error.
  bool is_live = false;   ///< The frames are this machine's.
  double max_bytes = 500e6;
};

struct AgentSettings {
  AccessSettings access;
  HistorySettings history;
  std::optional<Url> notify_url;
  AgentInput input = AgentInput::Machine;
  Seconds interval{1};  ///< Between this machine's frames.
  std::string procfs;
  bool has_dcgm_names = false;
  Thresholds thresholds;
  Prices price;
  Reading network_limit, storage_limit;  ///< For the plan, in MB/s for each node.
  std::optional<ModelShape> model;       ///< For the MFU of training.
  /// Reads the files again, for as long as its argument returns true. Unset unless they can be read twice.
  std::function<Result<Notices>(const std::function<bool(Frame&)>&)> read_files;
};

}  // namespace gpusol
