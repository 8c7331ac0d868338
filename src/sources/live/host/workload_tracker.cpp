#include "sources/live/host/workload_tracker.hpp"

#include <algorithm>
#include <utility>

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "model/catalogue.hpp"
#include "os/fs/file.hpp"
#include "sources/live/host/pid_check.hpp"
#include "sources/live/host/pod_names.hpp"

namespace gpusol {
namespace {

// Limits change seldom, and reading them takes a dozen files.
constexpr Seconds limits_lifetime{10};

bool is_within(const Cgroup& member, const Cgroup& outer) {
  return (member.path() + '/').starts_with(outer.path() + '/');
}

}  // namespace

std::string tree_id(int root) { return fmt::format("process/{}", root); }

WorkloadTracker::WorkloadTracker(const Roots& roots)
    : roots_{roots}, table_{roots.procfs}, child_finder_{roots.procfs} {
  table_.start_round({});
  own_ancestors_ = ancestry(table_, to_integer(read_link(roots.procfs + "/self").value_or("")).value_or(0));
}

Result<> WorkloadTracker::watch(const std::string& target) {
  if (is_digits(target)) {
    auto* entry = table_.find(to_integer(target).value_or(0));
    if (entry == nullptr)
      return failure("--watch {}: there is no such process. Give a PID that `ps` shows here", target);
    track(*entry, true).watched = true;
    return {};
  }
  auto cgroup = Cgroup::at(target, roots_);
  if (!cgroup) {
    return failure(
        "--watch {}: there is no such cgroup under {}/fs/cgroup. Give a path as in /proc/PID/cgroup, or a "
        "PID",
        target, roots_.sysfs);
  }
  const std::string path = cgroup->path();
  Workload workload{.id = "cgroup" + path, .name = std::string{base_name(path)}};
  if (const auto owner = owner_of_cgroup(path); owner && owner->path == path)
    workload = {.id = owner->id, .scheduler = owner->scheduler};
  const std::string id = workload.id;
  tracked_.try_emplace(id, std::move(workload), CgroupMeter{std::move(*cgroup)}).first->second.watched = true;
  return {};
}

Result<Job> WorkloadTracker::follow_job(int pid) {
  auto* root = table_.find(pid);
  if (root == nullptr)
    return failure("there is no process {} in {}. Give a PID that `ps` shows here", pid, roots_.procfs);
  Tracked& tracked = track_tree(*root);
  tracked.watched = true;
  job_ = tracked.workload.id;
  return Job{.workload = job_, .command = table_.details(*root).command};
}

WorkloadTracker::Tracked& WorkloadTracker::track_tree(ProcessTable::Entry& root) {
  const auto& details = table_.details(root);
  const std::string id = tree_id(root.pid);
  if (const auto known = tracked_.find(id);
      known != tracked_.end() && known->second.start_ticks != root.stat.start_ticks) {
    tracked_.erase(known);
  }
  return tracked_
      .try_emplace(id, Workload{.id = id, .name = root.stat.name, .user = details.user},
                   ProcessTree{root.pid}, root.pid, root.stat.start_ticks, details.cgroups)
      .first->second;
}

bool WorkloadTracker::is_in_job(int pid) {
  const auto job = tracked_.find(job_);
  // A rank whose parent has gone is no descendant any more, but was seen as one.
  return job != tracked_.end() && (std::get<ProcessTree>(job->second.meter).has_member(pid) ||
                                   std::ranges::contains(ancestry(table_, pid), job->second.pid));
}

WorkloadTracker::Tracked& WorkloadTracker::track_owner(ProcessTable::Entry& entry, const Owner& owner) {
  const auto& details = table_.details(entry);
  Workload workload{.id = owner.id, .scheduler = owner.scheduler, .user = details.user};
  if (owner.scheduler == "slurm") {
    workload.name = table_.environment(entry.pid, "SLURM_JOB_NAME");
    // The cgroup's number is preferred: a process can set its environment as it likes.
    const auto number = is_digits(owner.id.substr(6)) ? "" : table_.environment(entry.pid, "SLURM_JOB_ID");
    if (is_digits(number)) workload.id = "slurm/" + number;
  }
  const Cgroup whole = Cgroup::of_process(details.cgroups, roots_).of_owner();
  Tracked& tracked = tracked_.try_emplace(workload.id, workload, CgroupMeter{whole}).first->second;
  if (tracked.pid == 0) {
    if (tracked.workload.user.empty()) tracked.workload.user = workload.user;
    if (tracked.workload.name.empty()) tracked.workload.name = workload.name;
    if (owner.scheduler == "kubernetes") name_pod(tracked.workload, roots_.kubelet_logs, details.cgroups);
    tracked.pid = entry.pid;
    tracked.member_cgroups = details.cgroups;
  }
  return tracked;
}

WorkloadTracker::Tracked& WorkloadTracker::track(ProcessTable::Entry& entry, bool as_root) {
  if (!as_root && is_in_job(entry.pid)) return tracked_.at(job_);
  const auto& details = table_.details(entry);
  if (const auto owner = owner_of_process(details.cgroups)) return track_owner(entry, *owner);
  if (as_root) return track_tree(entry);

  for (auto& [id, tracked] : tracked_) {
    const auto* meter = std::get_if<CgroupMeter>(&tracked.meter);
    if (tracked.watched && meter != nullptr &&
        is_within(Cgroup::of_process(details.cgroups, roots_), meter->cgroup()))
      return tracked;
  }
  for (const int ancestor : ancestry(table_, entry.pid)) {
    if (const auto known = tracked_.find(tree_id(ancestor)); known != tracked_.end() && known->second.watched)
      return known->second;
  }
  return track_tree(*table_.find(find_job_root(table_, entry.pid, own_ancestors_)));
}

void WorkloadTracker::name_process(Process& process, bool pids_are_local,
                                   std::map<int, Placement>& placements) {
  process.cpu_cores = process.rss_bytes = Missing::NotVisible;
  auto* entry = table_.find(process.pid);
  if (entry == nullptr || entry->stat.is_kernel_thread) return;
  auto earlier = placements_.extract(process.pid);
  const bool known = earlier && earlier.mapped().start_ticks == entry->stat.start_ticks;
  if (!known && !pids_are_local && !has_gpu_open(table_, process.pid)) return;

  const auto& details = table_.details(*entry);
  const auto same = known && earlier.mapped().cgroups == details.cgroups
                        ? tracked_.find(earlier.mapped().workload)
                        : tracked_.end();
  Tracked& tracked = same != tracked_.end() ? same->second : track(*entry, false);
  if (same != tracked_.end()) {
    placements.insert(std::move(earlier));
  } else {
    placements.try_emplace(process.pid, entry->stat.start_ticks, details.cgroups, tracked.workload.id);
  }
  if (!std::exchange(tracked.holds_gpu, true) && std::holds_alternative<CgroupMeter>(tracked.meter)) {
    tracked.pid = process.pid;
    tracked.member_cgroups = details.cgroups;
  }
  for (const auto& use : process.gpus) {
    if (!std::ranges::contains(tracked.workload.gpus, use.id)) tracked.workload.gpus.push_back(use.id);
    if (auto& slices = tracked.workload.slices;
        use.instance_id && !std::ranges::contains(slices, slice_id(use.id, *use.instance_id)))
      slices.push_back(slice_id(use.id, *use.instance_id));
  }
  process.resolved = true;
  process.start_ticks = entry->stat.start_ticks;
  process.user = details.user;
  process.command = details.command;
  process.workload = tracked.workload.id;
  process.cpu_cores = entry->cpu_cores;
  process.rss_bytes = entry->stat.rss_bytes;
}

bool WorkloadTracker::has_ended(const Tracked& tracked) {
  if (tracked.holds_gpu && tracked.workload.id != job_) return false;
  if (!tracked.watched) return true;
  if (const auto* meter = std::get_if<CgroupMeter>(&tracked.meter)) {
    const Cgroup& cgroup = meter->cgroup();
    return std::ranges::none_of(
        std::array{&cgroup.cpu_time, &cgroup.memory, &cgroup.cpu, &cgroup.unified},
        [](const CgroupFolder* folder) { return *folder && exists(folder->mount + folder->path); });
  }
  const auto* root = table_.find_exactly(tracked.pid);
  return root == nullptr || root->stat.start_ticks != tracked.start_ticks || root->stat.state == 'Z';
}

void WorkloadTracker::update(Frame& frame, Seconds elapsed, const ByteCounts& disks, bool pids_are_local) {
  table_.start_round(elapsed);
  child_finder_.start_round();
  limits_age_ += elapsed;
  if (limits_age_ > limits_lifetime) {
    limits_.clear();
    limits_age_ = {};
  }
  for (auto& [id, tracked] : tracked_) {
    tracked.holds_gpu = false;
    tracked.workload.gpus.clear();
    tracked.workload.slices.clear();
  }
  std::map<int, Placement> placements;
  for (auto& process : frame.processes) name_process(process, pids_are_local, placements);
  placements_ = std::move(placements);

  // The job's last frame still has what it did up to its end.
  if (const auto job = tracked_.find(job_); job != tracked_.end()) job_has_ended_ = has_ended(job->second);
  std::erase_if(tracked_,
                [this](const auto& entry) { return entry.first != job_ && has_ended(entry.second); });
  for (auto& [id, tracked] : tracked_) {
    measure(tracked, elapsed, disks);
    read_allocation(tracked, frame.host.cpu_total_cores);
    frame.workloads.push_back(tracked.workload);
  }
}

void WorkloadTracker::measure(Tracked& tracked, Seconds elapsed, const ByteCounts& disks) {
  WorkloadReadings& readings = tracked.workload.readings =
      all_missing(workload_metrics, Missing::NotSeparable);
  if (auto* meter = std::get_if<CgroupMeter>(&tracked.meter)) {
    meter->read(disks, elapsed, readings);
    const InOut network = read_network(tracked, elapsed);
    readings.rx_bytes_per_s = network.in;
    readings.tx_bytes_per_s = network.out;
  } else {
    auto& tree = std::get<ProcessTree>(tracked.meter);
    tree.read(table_, child_finder_, elapsed, readings);
    readings.cpu_saturated_helpers = readings.cpu_used_cores.times(0);
    for (const int pid : tree.saturated()) {
      if (!placements_.contains(pid)) readings.cpu_saturated_helpers = readings.cpu_saturated_helpers + 1.0;
    }
  }
}

const CgroupLimits& WorkloadTracker::limits(const std::string& key, const auto& find_cgroup) {
  const auto known = limits_.find(key);
  return known != limits_.end() ? known->second : limits_[key] = read_limits(find_cgroup());
}

void WorkloadTracker::read_allocation(Tracked& tracked, Reading host_cores) {
  const auto* meter = std::get_if<CgroupMeter>(&tracked.meter);
  const auto own_limits = [&] { return &limits(tracked.workload.id, [&] { return meter->cgroup(); }); };
  const CgroupLimits* member = meter != nullptr && tracked.member_cgroups.empty()
                                   ? own_limits()
                                   : &limits(tracked.member_cgroups, [&] {
                                       return Cgroup::of_process(tracked.member_cgroups, roots_);
                                     });
  const CgroupLimits* whole = meter != nullptr ? own_limits() : member;

  // A pod has no limit of its own unless all its containers have one. A Slurm step's is not the job's.
  const bool is_slurm = tracked.workload.scheduler == "slurm";
  const auto granted = [&](Reading CgroupLimits::* limit) {
    return is_slurm ? whole->*limit : (whole->*limit).or_else(member->*limit);
  };
  Reading cpus = granted(&CgroupLimits::cpuset_cores);
  if (auto* root = meter == nullptr ? table_.find(tracked.pid) : nullptr; root != nullptr) {
    // A job often pins itself just after its start.
    if (tracked.workload.id == job_) table_.refresh_allowed_cpus(*root);
    cpus = tighter(cpus, table_.details(*root).allowed_cpus);
  }
  // Being free to run anywhere is no allocation, except where Slurm granted the whole node.
  if (!is_slurm && cpus && host_cores && *cpus >= *host_cores) cpus = Missing::NoLimit;

  WorkloadReadings& readings = tracked.workload.readings;
  readings.cpu_allocated_cores = tighter(granted(&CgroupLimits::quota_cores), cpus);
  readings.memory_allocated_bytes = granted(&CgroupLimits::memory_bytes);
  readings.cpu_throttled_pct = tracked.throttle.read(*member);
}

// Traffic is counted by network namespace, so it is the workload's only where that is its own.
InOut WorkloadTracker::read_network(Tracked& tracked, Seconds elapsed) {
  const auto counts = [&]() -> ByteCounts {
    if (tracked.pid == 0) return std::unexpected{Missing::NotSeparable};
    const auto theirs = read_link(table_.path(tracked.pid, "ns/net"));
    const auto hosts = read_link(table_.path(1, "ns/net")).or_else([&](int) {
      return read_link(roots_.procfs + "/self/ns/net");
    });
    if (!theirs && theirs.error() == EACCES) return std::unexpected{Missing::NoPermission};
    if (!theirs || !hosts || theirs == hosts) return std::unexpected{Missing::NotSeparable};
    auto interfaces = read_interfaces(KernelFile{table_.path(tracked.pid, "net/dev")});
    if (interfaces) interfaces->erase("lo");
    return interfaces;
  };
  return tracked.network.update(counts(), elapsed);
}

}  // namespace gpusol
