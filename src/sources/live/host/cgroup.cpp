#include "sources/live/host/cgroup.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/strings.hpp"
#include "os/fs/file.hpp"
#include "sources/live/host/owner.hpp"

namespace gpusol {
namespace {

struct Controller {
  std::string_view v1_name;
  CgroupFolder Cgroup::* folder;
};

constexpr auto controllers = std::to_array<Controller>({
    {"cpuacct", &Cgroup::cpu_time},
    {"memory", &Cgroup::memory},
    {"cpu", &Cgroup::cpu},
    {"cpuset", &Cgroup::cpuset},
    {"blkio", &Cgroup::io},
    {"", &Cgroup::unified},
});

std::string base_of(const Roots& roots) { return roots.sysfs + "/fs/cgroup"; }

// From inside a cgroup namespace, a path elsewhere goes up to a shared ancestor and does not name it. So the
// rest is looked for at each depth of the mount, which must be the host's. An owner's id makes it unique.
std::string path_from_outside(const std::string& mount, std::string_view path) {
  if (!owner_of_cgroup(path)) return {};
  while (take_prefix(path, "/..")) {
  }
  std::string ancestors;
  for (int depth = 0; depth <= 4; ++depth, ancestors += "/*") {
    const auto found = paths_matching(literal_pattern(mount) + ancestors + literal_pattern(path));
    if (!found.empty()) return found.size() == 1 ? found.front().substr(mount.size()) : "";
  }
  return {};
}

CgroupFolder folder_in(std::initializer_list<std::string> mounts, std::string_view path, bool v2) {
  while (path.ends_with('/')) path.remove_suffix(1);
  const bool is_outside = path.starts_with("/../") || path == "/..";
  for (const auto& mount : mounts) {
    std::string whole = is_outside ? path_from_outside(mount, path) : std::string{path};
    if (is_outside ? !whole.empty() : exists(mount + whole))
      return {.mount = mount, .path = std::move(whole), .v2 = v2};
  }
  return {};
}

CgroupFolder v2_folder(std::string_view path, const Roots& roots) {
  const auto base = base_of(roots);
  return folder_in({exists(base + "/unified") ? base + "/unified" : base}, path, true);
}

CgroupFolder v1_folder(std::string_view controller, std::string_view path, const Roots& roots) {
  const auto base = base_of(roots);
  const auto mount = fmt::format("{}/{}", base, controller);
  const bool is_cpu = controller == "cpu" || controller == "cpuacct";
  return folder_in({mount, is_cpu ? base + "/cpu,cpuacct" : mount}, path, false);
}

// A v1 container without a cgroup namespace sees its full path, but has its own cgroup as the mount.
CgroupFolder own_v1_folder(std::string_view controller, std::string_view line, const Roots& roots) {
  const auto own = read_file(roots.procfs + "/self/cgroup").value_or("");
  return std::ranges::contains(split(own, '\n'), line) ? v1_folder(controller, "", roots) : CgroupFolder{};
}

void for_each_level(CgroupFolder folder, const auto& visit) {
  while (folder) {
    visit(folder);
    if (folder.path.empty()) break;
    folder.path.resize(folder.path.contains('/') ? folder.path.rfind('/') : 0);
  }
}

// "max", -1 and v1's huge number all mean no limit.
Reading as_limit(Reading value) { return value.value_or(0) > 0 && *value < 1e18 ? value : Missing::NoLimit; }

Reading quota_of(const CgroupFolder& folder) {
  const KernelFile file = folder.file(folder.v2 ? "cpu.max" : "cpu.cfs_quota_us");
  const Reading quota = as_limit(file.number());
  if (!quota) return quota;
  const Reading period = folder.v2 ? file.number("", 1) : folder.file("cpu.cfs_period_us").number();
  return as_limit(quota.times(1 / *period));
}

}  // namespace

KernelFile CgroupFolder::file(std::string_view name) const {
  return *this ? KernelFile{fmt::format("{}{}/{}", mount, path, name)} : KernelFile{Missing::NotVisible};
}

Cgroup Cgroup::of_process(std::string_view cgroups, const Roots& roots) {
  Cgroup cgroup;
  if (const auto path = rest_of_line(cgroups, "0::")) {
    const CgroupFolder unified = v2_folder(*path, roots);
    for (const auto& controller : controllers) cgroup.*controller.folder = unified;
  }
  for (const auto line : split(cgroups, '\n')) {
    auto path = line;
    take_until(path, ':');
    const auto names = split(take_until(path, ':'), ',');
    for (const auto& [name, folder] : controllers) {
      if (!std::ranges::contains(names, name)) continue;
      cgroup.*folder = v1_folder(name, path, roots);
      if (!(cgroup.*folder)) cgroup.*folder = own_v1_folder(name, line, roots);
    }
  }
  return cgroup;
}

std::optional<Cgroup> Cgroup::at(std::string_view path, const Roots& roots) {
  if (take_prefix(path, base_of(roots) + "/") || take_prefix(path, "/sys/fs/cgroup/")) {
    auto rest = path;
    const auto first = split(take_until(rest, '/'), ',');
    const auto is_mount = [&](const Controller& controller) {
      return std::ranges::contains(first, controller.v1_name.empty() ? "unified" : controller.v1_name);
    };
    if (std::ranges::any_of(controllers, is_mount)) path = rest;
  }
  take_prefix(path, "/");
  const std::string absolute = fmt::format("/{}", path);
  if (absolute.contains("/..")) return std::nullopt;

  Cgroup cgroup;
  bool found = false;
  const CgroupFolder unified = v2_folder(absolute, roots);
  for (const auto& [name, folder] : controllers) {
    const CgroupFolder v1 = name.empty() ? CgroupFolder{} : v1_folder(name, absolute, roots);
    cgroup.*folder = v1 ? v1 : unified;
    found = found || cgroup.*folder;
  }
  return found ? std::optional{cgroup} : std::nullopt;
}

Cgroup Cgroup::of_owner() const {
  Cgroup whole = *this;
  for (const auto& controller : controllers) {
    CgroupFolder& folder = whole.*controller.folder;
    if (const auto owner = owner_of_cgroup(folder.path)) {
      folder.path = owner->path;
    } else if (!folder.path.empty() ||
               exists(folder.mount + (folder.v2 ? "/cgroup.controllers" : "/release_agent"))) {
      folder = {};  // Only a tree's true root has that v1 file, so without it the mount is the container's.
    }
  }
  return whole;
}

std::string Cgroup::path() const {
  for (const auto& controller : controllers) {
    if (const auto& folder = this->*controller.folder; !folder.path.empty()) return folder.path;
  }
  return "/";
}

CgroupLimits read_limits(const Cgroup& cgroup) {
  CgroupLimits limits;
  if (!cgroup.cpu) limits.quota_cores = Missing::NotVisible;
  if (!cgroup.memory) limits.memory_bytes = Missing::NotVisible;
  for_each_level(cgroup.cpu, [&](const CgroupFolder& level) {
    const Reading quota = tighter(limits.quota_cores, quota_of(level));
    if (quota != std::exchange(limits.quota_cores, quota)) limits.quota_holder = level;
  });
  for_each_level(cgroup.cpuset, [&](const CgroupFolder& level) {
    if (limits.cpuset_cores) return;  // The effective set already allows for the ancestors'.
    limits.cpuset_cores =
        count_cpus(level.file(level.v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus").text());
  });
  for_each_level(cgroup.memory, [&](const CgroupFolder& level) {
    limits.memory_bytes =
        tighter(limits.memory_bytes,
                as_limit(level.file(level.v2 ? "memory.max" : "memory.limit_in_bytes").number()));
  });
  return limits;
}

}  // namespace gpusol
