#pragma once

#include "sources/agent/address.hpp"
#include "sources/live/host/kernel_files.hpp"
#include "sources/live/nvidia/options.hpp"
#include "sources/live/serving/options.hpp"

namespace gpusol {

/// How to watch this machine.
struct LiveOptions {
  Seconds interval{1};
  Roots roots;
  nvidia::Options nvidia;
  ServingOptions serving;
  AgentOptions agent;
  Seconds server_timeout{};  ///< How long the first frame may be stretched for the rates of servers.
  bool awaits_silent_servers = false;
  Seconds driver_timeout{8};
  /// The first calls on a GPU are the slowest, and `status` has no later frame to catch up in.
  Seconds first_timeout{1.5};
  std::vector<std::string> watch;
  bool forgives_ended_watch = false;
  bool hurries_first_frame = false;  ///< It is then as short as a frame can be.
  std::optional<int> job_pid;        ///< The root of the job. The frames end with it.
};

}  // namespace gpusol
