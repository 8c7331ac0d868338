#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include "base/time.hpp"

// What the C library knows about this machine.
namespace gpusol {

std::string host_name();

/// The value of an environment variable, or nothing.
std::string variable(const std::string& name);

/// The date and time. It goes on evenly from the first call, even if the system's clock is set meanwhile, so
/// that a span that is being measured keeps its length.
Time wall_clock_now();

/// From now on, `wall_clock_now` is the system's clock. It is for commands that can run for days.
void follow_clock_steps();

/// The user's login name, or the number where the system has none for it.
std::string user_name(uid_t uid);

/// By its name or number.
std::optional<gid_t> group_named(const std::string& name);

}  // namespace gpusol
