#include "sources/live/host/device_holders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/strings.hpp"
#include "os/fs/file.hpp"

namespace gpusol {

void DeviceHolders::list_processes() {
  const Deadline now = steady_now();
  if (now < listed_at_ + std::chrono::seconds{1}) return;
  listed_at_ = now;
  auto earlier = std::exchange(processes_, {});
  for (const auto& name : list_directory(procfs_)) {
    const auto pid = to_integer(name);
    if (!pid) continue;
    Known& known = processes_[*pid] = std::move(earlier[*pid]);
    if (now < known.look_at) continue;
    known.look_at = now + to_duration(known.wait);
    known.wait = std::min(known.wait * 2, Seconds{300});
    known.descriptors = list_directory(fmt::format("{}/{}/fd/", procfs_, name));
  }
}

std::map<int, std::vector<std::string>> DeviceHolders::find() {
  list_processes();
  std::map<int, std::vector<std::string>> holders;
  for (auto& [pid, known] : processes_) {
    std::erase_if(known.descriptors, [&](const std::string& number) {
      const std::string target = read_link(fmt::format("{}/{}/fd/{}", procfs_, pid, number)).value_or("");
      return std::ranges::none_of(starts_,
                                  [&](const std::string& start) { return target.starts_with(start); });
    });
    if (!known.descriptors.empty()) holders[pid] = known.descriptors;
  }
  return holders;
}

std::vector<int> DeviceHolders::find_users() {
  constexpr auto monitors =
      std::to_array<std::string_view>({"gpusol", "nvidia-smi", "nvtop", "nvitop", "gpustat", "btop", "jtop",
                                       "tegrastats", "nv-hostengine", "dcgm-exporter"});
  const auto program_of = [&](const auto& pid) { return read_link(fmt::format("{}/{}/exe", procfs_, pid)); };
  const auto own_program = program_of("self");
  std::vector<int> users;
  for (const int pid : find() | std::views::keys) {
    const std::string name = read_file(fmt::format("{}/{}/comm", procfs_, pid)).value_or("");
    if (!std::ranges::contains(monitors, trim(name)) && (!own_program || program_of(pid) != own_program))
      users.push_back(pid);
  }
  return users;
}

}  // namespace gpusol
