#include "sources/live/host/allocations.hpp"

#include <fmt/format.h>

#include "base/json_reader.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "sources/live/host/owner.hpp"
#include "sources/live/host/pod_names.hpp"
#include "sources/live/host/process_table.hpp"

namespace gpusol {
namespace {

constexpr std::chrono::seconds allocations_lifetime{5};

std::vector<std::string> paths_under(const std::string& folder,
                                     std::initializer_list<std::string_view> patterns) {
  std::vector<std::string> paths;
  for (const std::string_view pattern : patterns)
    paths.append_range(paths_matching(fmt::format("{}/{}", folder, pattern)));
  return paths;
}

/// The first process of a step that Slurm has started for the job. slurmstepd itself lacks the job's
/// variables.
std::optional<int> step_process(const ProcessTable& table, const std::string& step) {
  constexpr int max_tried = 8;
  int tried = 0;
  for (const std::string& file :
       paths_under(step, {"user/*/cgroup.procs", "user/cgroup.procs", "cgroup.procs"})) {
    const std::string list = read_file(file, 4096).value_or("");
    for (std::string_view rest = list; const auto pid = to_integer(take_word(rest));) {
      if (!table.environment(*pid, "SLURM_JOB_ID").empty()) return pid;
      if (++tried == max_tried) return std::nullopt;
    }
  }
  return std::nullopt;
}

// Before Kubernetes 1.20 the ids were a list. Now they are in a list for each NUMA node.
std::vector<std::string> device_ids_in(const Json& json) {
  std::vector<std::string> ids;
  const auto add = [&](const Json& id) { ids.emplace_back(text(id)); };
  for_each(json, add);
  for_each_member(json, [&](std::string_view, const Json& list) { for_each(list, add); });
  return ids;
}

}  // namespace

void Allocations::read_slurm_jobs() {
  const std::string mount = roots_.sysfs + "/fs/cgroup";
  for (const std::string& folder :
       paths_under(mount, {"system.slice/*slurmstepd.scope/*/", "freezer/slurm*/uid_*/job_*/"})) {
    const auto owner = owner_of_cgroup(std::string_view{folder}.substr(mount.size()));
    if (!owner) continue;
    ProcessTable table{roots_.procfs};
    table.start_round({});
    Allocation job{{.id = owner->id, .scheduler = owner->scheduler}, folder};
    for (const std::string& step : paths_matching(folder + "step_*")) {
      const auto pid = step_process(table, step);
      auto* process = pid ? table.find(*pid) : nullptr;
      // A job with a share of a GPU has not taken it from others.
      if (process == nullptr || !table.environment(*pid, "SLURM_SHARDS_ON_NODE").empty()) continue;
      // A step on another node inherits the SLURM_JOB_GPUS of the node that runs the job's script.
      const bool is_script = step.ends_with("_batch") || step.ends_with("_interactive");
      const std::string numbers = table.environment(*pid, is_script ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
      for (const auto number : split(numbers, ',')) {
        if (is_digits(number) && !std::ranges::contains(job.devices, number))
          job.devices.emplace_back(number);
      }
      job.workload.user = table.details(*process).user;
      job.workload.name = table.environment(*pid, "SLURM_JOB_NAME");
      if (!is_digits(base_name(owner->id)))
        job.workload.id = "slurm/" + table.environment(*pid, "SLURM_JOB_ID");
    }
    if (!job.devices.empty()) allocations_.push_back(std::move(job));
  }
}

// The kubelet keeps the entry of a pod that has ended until it next hands out a device.
void Allocations::read_pods() {
  const auto checkpoint = read_file(roots_.kubelet + "/device-plugins/kubelet_internal_checkpoint");
  if (!checkpoint) return;
  std::map<std::string, std::string> cgroups;
  for (const std::string& top :
       paths_under(roots_.sysfs + "/fs/cgroup", {"kubepods*", "memory/kubepods*", "kubelet*/*kubepods*"})) {
    for (const std::string& folder :
         paths_under(top, {"*pod*/", "*burstable*/*pod*/", "*besteffort*/*pod*/"})) {
      if (const auto owner = owner_of_cgroup(folder)) cgroups[owner->id] = folder;
    }
  }
  simdjson::dom::parser parser;
  for_each(parser.parse(*checkpoint)["Data"]["PodDeviceEntries"], [&](const Json& entry) {
    const auto cgroup = cgroups.find(fmt::format("pod/{}", text(entry["PodUID"])));
    const std::string_view resource = text(entry["ResourceName"]);
    if (cgroup == cgroups.end() ||
        !(resource.starts_with("nvidia.com/") || resource.starts_with("amd.com/gpu")))
      return;
    Allocation pod{
        {.id = cgroup->first, .scheduler = "kubernetes"}, cgroup->second, device_ids_in(entry["DeviceIDs"])};
    name_pod(pod.workload, roots_.kubelet_logs, "");
    pod.workload.container = text(entry["ContainerName"]);
    allocations_.push_back(std::move(pod));
  });
}

void Allocations::read_minors(const Frame& frame) {
  minors_.clear();
  for (const std::string& file : paths_matching(roots_.procfs + "/driver/nvidia/gpus/*/information")) {
    const std::string facts = read_file(file).value_or("");
    const auto gpu =
        std::ranges::find(frame.gpus, trim(rest_of_line(facts, "GPU UUID:").value_or("")), &Gpu::id);
    const auto minor = to_integer(trim(rest_of_line(facts, "Device Minor:").value_or("")));
    if (gpu != frame.gpus.end() && minor) minors_[gpu->id] = *minor;
  }
}

// Slurm numbers the device files, and so does GKE with "nvidia0". NVIDIA's device plugin gives a UUID or an
// index, with "::N" after it when pods take turns on the GPU. AMD's gives a PCI address.
const Gpu* Allocations::gpu_named(const Frame& frame, const Allocation& allocation,
                                  std::string_view name) const {
  name = name.substr(0, name.find("::"));
  const bool is_minor = take_prefix(name, "nvidia") || allocation.workload.scheduler == "slurm";
  const auto number = to_integer(name);
  const auto found = std::ranges::find_if(frame.gpus, [&](const Gpu& gpu) {
    if (!number)
      return gpu.id == name ||
             (name.contains(':') && lower_case(gpu.pci_address).ends_with(lower_case(name)));
    const auto minor = minors_.find(gpu.id);
    return is_minor && minor != minors_.end() ? minor->second == number : gpu.index == number;
  });
  return found != frame.gpus.end() && found->slices.empty() ? &*found : nullptr;
}

void Allocations::add(Frame& frame, const Allocation& allocation) const {
  const bool is_slurm = allocation.workload.scheduler == "slurm";
  // Slurm's numbers then count the slices.
  if (is_slurm && std::ranges::any_of(frame.gpus, [](const Gpu& gpu) { return !gpu.slices.empty(); })) return;
  const auto is_free = [&](const Gpu& gpu) {
    return std::ranges::none_of(
        frame.workloads, [&](const Workload& other) { return std::ranges::contains(other.gpus, gpu.id); });
  };
  const bool orders_differ = std::ranges::any_of(frame.gpus, [&](const Gpu& gpu) {
    return minors_.contains(gpu.id) && minors_.at(gpu.id) != gpu.index;
  });
  for (const std::string& name : allocation.devices) {
    const Gpu* gpu = gpu_named(frame, allocation, name);
    auto workload = std::ranges::find(frame.workloads, allocation.workload.id, &Workload::id);
    const auto held = workload != frame.workloads.end() ? workload->gpus : std::vector<std::string>{};
    if (gpu == nullptr || std::ranges::contains(held, gpu->id) ||
        (is_slurm && held.size() >= allocation.devices.size()))
      continue;
    if (!is_free(*gpu) && !name.contains("::")) {
      // With AutoDetect, Slurm may go by the other order. The job then has one of the GPUs that nobody uses.
      const auto other = std::ranges::find_if(frame.gpus, is_free);
      if (!is_slurm || !orders_differ || other == frame.gpus.end()) continue;
      gpu = &*other;
    }
    if (workload == frame.workloads.end()) workload = frame.workloads.insert(workload, allocation.workload);
    workload->gpus.push_back(gpu->id);
  }
}

void Allocations::add_to(Frame& frame) {
  if (frame.gpus.empty()) return;
  if (steady_now() >= due_at_) {
    due_at_ = steady_now() + allocations_lifetime;
    allocations_.clear();
    read_slurm_jobs();
    read_pods();
    if (!allocations_.empty() && minors_.size() < frame.gpus.size()) read_minors(frame);
  }
  for (const Allocation& allocation : allocations_) {
    if (exists(allocation.cgroup)) add(frame, allocation);
  }
}

}  // namespace gpusol
