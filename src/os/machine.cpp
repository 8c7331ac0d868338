#include "os/machine.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include <array>
#include <cstdlib>

#include "base/strings.hpp"

namespace gpusol {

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
