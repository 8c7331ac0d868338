#pragma once

#include "base/time.hpp"
#include "model/serving.hpp"
#include "os/process/worker_process.hpp"

// Each server is read by a worker of its own, which may wait for it, and may enter its container's network.
namespace gpusol {

/// The one message to the worker. A key must not be among its arguments, where anyone can see it.
struct ServerAssignment {
  FixedText<1024> url, procfs;
  FixedText<16> engine;
  FixedText<2048> key;
  bool is_named = false;  ///< By the user, and so trusted with the key.
  Seconds interval{};

  // For a server whose process is known.
  int pid = 0, launcher = 0, descriptor = 0;
  FixedText<32> socket;
};

struct ServerMessage {
  FixedText<16> engine;
  FixedText<256> model_name;
  FixedText<512> problem, model_problem;
  ServerSettings settings;
  ServerReadings readings;
  bool has_settled = false;  ///< It has rates, or will not get any by waiting.
};

/// How long a reply may take.
inline constexpr std::chrono::seconds server_timeout{2};

/// The time between two looks at a server.
constexpr Seconds server_period(Seconds interval) { return std::max(Seconds{1}, interval / 10); }

/// It ends when its server's process no longer has the socket.
extern const WorkerEntry server_worker;

}  // namespace gpusol
