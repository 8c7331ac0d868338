#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

// What the C library knows about this machine.
namespace gpusol {

std::string host_name();

/// The value of an environment variable, or nothing.
std::string variable(const std::string& name);

inline auto wall_clock_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

/// The user's login name, or the number where the system has none for it.
std::string user_name(uid_t uid);

/// By its name or number.
std::optional<gid_t> group_named(const std::string& name);

}  // namespace gpusol
