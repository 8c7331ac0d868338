#include "sources/live/host/pid_check.hpp"

#include <algorithm>

#include "os/fs/file.hpp"

namespace gpusol {

bool is_in_pid_namespace(const std::string& procfs) {
  // The first PID namespace always has this number. A kernel without namespaces has no such folder.
  return exists(procfs + "/self/ns") && read_link(procfs + "/self/ns/pid") != "pid:[4026531836]";
}

bool driver_pids_are_local(const std::string& procfs, bool driver_translates_pids) {
  if (!is_in_pid_namespace(procfs)) return true;
  // Kernel threads show only in the host's /proc.
  const auto second = parse_process_stat(read_file(procfs + "/2/stat").value_or(""));
  const bool shows_host = second && second->is_kernel_thread;
  return driver_translates_pids != shows_host;
}

bool has_gpu_open(const ProcessTable& table, int pid) {
  const auto folder = table.path(pid, "fd/");
  return std::ranges::any_of(list_directory(folder), [&](const std::string& name) {
    const auto target = read_link(folder + name).value_or("");
    return target.starts_with("/dev/nvidia") || target == "/dev/dxg" || target == "/dev/kfd" ||
           target.starts_with("/dev/dri/") || target == "/dev/nvmap";
  });
}

}  // namespace gpusol
