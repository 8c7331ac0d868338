#include "os/machine.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include <array>
#include <cstdlib>

#include <atomic>
#include <ctime>
#include "base/strings.hpp"

namespace gpusol {

namespace {

std::atomic<bool>& follows_clock_steps() {
  static std::atomic<bool> follows = false;
  return follows;
}

Time system_time() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

// Unlike the steady clock, this counts the time in which the machine was suspended.
Time::duration time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::microseconds{now.tv_nsec / 1000};
}

}  // namespace

Time wall_clock_now() {
  static const Time booted_at = system_time() - time_since_boot();
  return follows_clock_steps() ? system_time() : booted_at + time_since_boot();
}

void follow_clock_steps() { follows_clock_steps() = true; }

std::string host_name() {
  utsname names{};
  return ::uname(&names) == 0 ? names.nodename : "";
}

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer;
  ::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

std::optional<gid_t> group_named(const std::string& name) {
  const group* found = ::getgrnam(name.c_str());
  return found != nullptr ? found->gr_gid : to_integer<gid_t>(name);
}

}  // namespace gpusol
