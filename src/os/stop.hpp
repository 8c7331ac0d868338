#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>

// Ending on Ctrl-C, SIGTERM and SIGHUP.
namespace gpusol {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline steady_now() { return std::chrono::steady_clock::now(); }

/// From now on those signals only ask for a stop, so that output can be finished. A second one, or
/// three seconds without an exit, ends the program: a write or a /proc read can block for good.
void catch_stop_signals();

/// Lets one thread end the waits of others, with no signal. Call the first before they start.
void allow_stop_requests();
void request_stop();

/// As one of those signals would: with three seconds to obey.
void demand_stop();

bool stop_requested();

/// Waits until `fd` can be read. False at the deadline, or when a stop is asked for.
bool wait_for_input(int fd, Deadline deadline);

/// The same for any of a few. Returns the first that can be read.
std::optional<int> wait_for_any(std::initializer_list<int> fds, Deadline deadline);

inline void sleep_until(Deadline deadline) { wait_for_input(-1, deadline); }

}  // namespace gpusol
