#include "sources/live/nvidia/rights.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/live/nvidia/kernel_module.hpp"

namespace gpusol::nvidia {
namespace {

constexpr unsigned cap_sys_admin = 21;
constexpr unsigned cap_perfmon = 38;

constexpr std::string_view open_to_all =
    "To let every user read them, put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in "
    "/etc/modprobe.d/nvidia-profiling.conf on the host, and reboot";

std::string_view first_word_after(std::string_view text, std::string_view start) {
  return word_at(rest_of_line(text, start).value_or(""), 0);
}

bool is_in_container(const std::string& procfs) {
  return std::ranges::any_of(
      std::array{"/.dockerenv", "/run/.containerenv", "/.singularity.d", "/var/run/secrets/kubernetes.io"},
      [&](const char* mark) { return exists(procfs + "/self/root" + mark); });
}

}  // namespace

bool is_wsl2(const std::string& procfs) {
  return lower_case(read_file(procfs + "/sys/kernel/osrelease").value_or("")).contains("microsoft");
}

Rights read_rights(const std::string& procfs) {
  const auto text_of = [&](const char* file) { return read_file(procfs + file).value_or(""); };
  const std::string status = text_of("/self/status");
  const std::string users = text_of("/self/uid_map");
  const std::string parameters = text_of("/driver/nvidia/params");
  const std::string version = kernel_module(procfs).version;
  const auto capabilities = to_integer<std::uint64_t>(first_word_after(status, "CapEff:"), 16).value_or(0);
  return {.root = word_at(rest_of_line(status, "Uid:").value_or(""), 1) == "0",
          .sys_admin = (capabilities >> cap_sys_admin & 1U) != 0,
          .perfmon = (capabilities >> cap_perfmon & 1U) != 0,
          .user_namespace = !users.empty() && word_at(users, 2) != "4294967295",
          .container = is_in_container(procfs),
          .wsl2 = is_wsl2(procfs),
          .admin_only =
              to_integer(first_word_after(parameters, "RmProfilingAdminOnly:")).transform([](int value) {
                return value != 0;
              }),
          .driver_takes_perfmon = to_integer(version.substr(0, version.find('.'))) >= 565};
}

std::string how_to_get_rights(const Rights& rights, std::string_view sudo_options) {
  if (rights.wsl2) {
    return "Under WSL2, Windows decides that, even for root. In the NVIDIA Control Panel, turn on Desktop > "
           "Enable Developer Settings, allow access for all users under Developer > Manage GPU Performance "
           "Counters, and run `wsl --shutdown`";
  }
  if (rights.suffice()) {
    return "This process has the rights that the driver asks for, so the cause lies outside it: a sandbox, "
           "a hypervisor or a security policy. Ask whoever runs the host";
  }
  const std::string_view capability = rights.driver_takes_perfmon ? "PERFMON" : "SYS_ADMIN";
  if (rights.user_namespace) {
    return fmt::format(
        "Root in a user namespace, as in a rootless container, does not count. Run gpusol on "
        "the host with sudo. {}",
        open_to_all);
  }
  if (rights.container) {
    return fmt::format(
        "Run as root in a container that has CAP_{0}: `docker run --cap-add {0}`, or {0} under "
        "securityContext.capabilities.add. {1}",
        capability, open_to_all);
  }
  if (rights.root)
    return fmt::format("Root lacks CAP_{} here: let the service keep it. {}", capability, open_to_all);
  return fmt::format("Run `sudo gpusol{}`, or give a service `AmbientCapabilities=CAP_{}`. {}", sudo_options,
                     capability, open_to_all);
}

}  // namespace gpusol::nvidia
