#pragma once

#include <optional>
#include <string>

namespace gpusol::nvidia {

/// What decides whether this process may read the counters.
struct Rights {
  bool root = false;
  bool sys_admin = false, perfmon = false;  ///< Capabilities.
  bool user_namespace = false;              ///< The driver does not count capabilities held in one.
  bool container = false;
  bool wsl2 = false;
  std::optional<bool> admin_only;  ///< The module's RmProfilingAdminOnly.
  bool driver_takes_perfmon = false;

  [[nodiscard]] bool suffice() const {
    return admin_only == false || (!user_namespace && (sys_admin || (perfmon && driver_takes_perfmon)));
  }
};

bool is_wsl2(const std::string& procfs);

Rights read_rights(const std::string& procfs);

/// How to get the rights that are lacking. `sudo_options` are what gpusol would need under sudo.
std::string how_to_get_rights(const Rights& rights, std::string_view sudo_options = "");

}  // namespace gpusol::nvidia
