#include "analysis/plan/grouped_demand.hpp"

#include <fmt/format.h>

#include <ranges>

#include "analysis/plan/naming.hpp"
#include "analysis/plan/period_load.hpp"
#include "model/catalogue.hpp"

namespace gpusol::planning {
namespace {

constexpr double idle_busy_pct = 1;

// A mean of five minutes: requests waited for half of them, or many did for a moment.
constexpr double min_waiting_requests = 0.5;

// A port carries a little for its own upkeep.
constexpr double min_rdma_bytes_per_s = 1e6;

/// Whether nobody had or used the node's GPUs. Without their memory, only a source that names workloads can
/// say.
bool is_empty_node(const Demand& node, bool source_has_workloads) {
  if (!node.is_machine || node.has_server || !node.has(Load) ||
      (!node.has(GpuMemory) && !source_has_workloads))
    return false;
  for (Slot slot = node.first; slot < node.end; ++slot) {
    if (node.at(HeldGpus, slot).value_or(0) > 0) return false;
  }
  return std::ranges::all_of(node.holdings | std::views::values, [](const Holding& gpu) {
    return gpu.touched == 0 && 5 * gpu.measured >= 4 * gpu.present;
  });
}

}  // namespace

/// One period of one node, as it is entered.
class GroupedDemand::Entry {
 public:
  Entry(GroupedDemand& demands, const Frame& period, Node& node, Slot first, Slot end)
      : demands_{&demands}, period_{&period}, node_{&node}, first_{first}, end_{end} {}

  void enter() {
    const Frame& period = *period_;
    if (demands_->by_ != GroupBy::Node) find_members();
    if (!node_->has_workloads &&
        !std::ranges::all_of(period.workloads, [](const Workload& own) { return own.gpus.empty(); }))
      node_->has_workloads = demands_->has_workloads_ = true;
    for (const Server& server : period.servers)
      server_shares_.push_back(server_share(period, server, *demands_->limits_));
    node_->last_gpus.resize(period.gpus.size());
    for (std::size_t position = 0; position < period.gpus.size(); ++position) enter_gpu(position);
    for (const Member& member : members_) enter_member(member);
    for (const Server& server : period.servers) enter_server(server);
    if (machine_ != nullptr) enter_machine();
    for (Demand* group : groups_) {
      put(*group, Nodes, 1.0);
      enter_links(*group);
      if (end_ - first_ > slots_per_hour)
        group->sparse_slots += std::max<Slot>(0, end_ - std::max(first_, group->end));
      group->first = std::min(group->first, first_);
      group->end = std::max(group->end, end_);
      group->resolution = std::max(group->resolution, Seconds{(end_ - first_) * slot_length});
    }
  }

 private:
  struct Member {
    const Workload* workload;
    Demand* group;
    double presence;
  };

  void find_members() {
    const auto& workloads = period_->workloads;
    auto& known = node_->groups;
    // A job that has no process yet may lack its name and its user.
    const auto is_same = [](const KnownWorkload& old, const Workload& now) {
      return old.id == now.id && old.name == now.name && old.user == now.user;
    };
    if (!std::ranges::equal(known, workloads, is_same)) {
      known.clear();
      for (const Workload& own : workloads)
        known.emplace_back(own.id, own.name, own.user, &demands_->group_of(*period_, own));
    }
    demands_->holders_.find_in(*period_);
    members_.reserve(workloads.size());
    groups_.reserve(workloads.size() + 1);
    for (std::size_t at = 0; at < workloads.size(); ++at)
      members_.emplace_back(&workloads[at], known[at].group, present_share(*period_, workloads[at]));
  }

  void put(Demand& group, Channel channel, Reading value) const {
    if (value) group.channels.at(channel).add(first_, end_, *value);
  }

  void put_limit(Demand& group, Channel channel, Reading limit) const {
    put(group, channel, limit);
    if (!limit) group.unknown_limits.set(channel);
  }

  void put_use(Demand& group, Channel channel, Reading used, Channel limit_channel, Reading limit) const {
    put(group, channel, used);
    if (used) put_limit(group, limit_channel, limit);
  }

  void note(Demand& group) {
    if (!std::ranges::contains(groups_, &group)) groups_.push_back(&group);
  }

  Demand& machine() {
    if (node_->machine == nullptr) node_->machine = &demands_->machine_of(*period_);
    return *(machine_ = node_->machine);
  }

  // RDMA passes the kernel by, so no workload's own traffic has it. It shares the node's links with that.
  void enter_links(Demand& group) const {
    const HostReadings& r = period_->host;
    const Reading rdma = larger(r.infiniband_rx_bytes_per_s, r.infiniband_tx_bytes_per_s);
    put_limit(group, NetworkLimit, r.link_bytes_per_s.times(1e-6));
    group.uses_rdma = group.uses_rdma || rdma.value_or(0) > min_rdma_bytes_per_s;
    if (&group == machine_) {
      put(group, Network, larger(larger(r.rx_bytes_per_s, r.tx_bytes_per_s), rdma).times(1e-6));
    } else if (group.uses_rdma) {
      put(group, Network, rdma.times(1e-6));
    }
    group.knows_rdma =
        group.knows_rdma || rdma || r.infiniband_rx_bytes_per_s.reason() == Missing::NotSupported;
  }

  void enter_gpu(std::size_t position) {
    const Gpu& gpu = period_->gpus[position];
    auto*& known = node_->last_gpus[position];
    if (known == nullptr || known->first != gpu.id) known = &*node_->gpus.try_emplace(gpu.id).first;
    Seen& seen = known->second;
    if (seen.number == 0) seen.number = ++demands_->gpu_count_;
    if (seen.end < first_) seen.idle = {};
    holders_.clear();
    double presence = 0;
    const auto held_by = members_.empty() ? std::span<const std::size_t>{} : demands_->holders_.of(position);
    for (const std::size_t at : held_by) presence += members_[at].presence;
    if (presence == 0) enter_share(machine(), gpu, {1, 1, 1}, nullptr, seen);
    for (const std::size_t at : held_by) {
      const Member& member = members_[at];
      const double sharers = std::max(1.0, presence);
      enter_share(*member.group, gpu, {member.presence / sharers, member.presence / presence, sharers},
                  member.workload, seen);
    }
    // A GPU that comes back with the same work had a gap in its data, and not a rest.
    for (const auto& [group, share] : seen.holders) {
      const bool is_back = std::ranges::contains(holders_ | std::views::keys, group);
      if (is_back) group->channels[AbsentGpus].add(seen.end, first_, share);
    }
    std::swap(seen.holders, holders_);
    seen.end = end_;
  }

  struct Share {
    double of_time, of_load, sharers;
  };

  void enter_share(Demand& group, const Gpu& gpu, const Share& share, const Workload* holder, Seen& seen) {
    const GpuReadings& r = gpu.readings;
    IdleRun& idle = seen.idle;
    const GpuLoad load = load_of(*period_, gpu, server_shares_);
    enter_holding(group.holdings[seen.number], r, load, holder);
    const Reading memory =
        highest(*period_, Subject::Gpu, gpu.id, gpu_metrics, r, &GpuReadings::memory_used_bytes);
    // Older exporters leave out the driver's reserve, which no workload can have anyway.
    const Reading size = r.memory_total_bytes.or_else(r.memory_used_bytes + r.memory_free_bytes);
    const double weight = share.of_time * static_cast<double>(end_ - first_);
    note(group);
    holders_.emplace_back(&group, share.of_time);
    if (group.gpu_name.empty()) group.gpu_name = gpu.name;
    if (share.sharers > 1.2) group.shared_gpu_slots += weight;
    group.fullest_gpu_gib = std::max(group.fullest_gpu_gib, memory.value_or(0) / share.sharers / gibibyte);
    put(group, Gpus, share.of_time);
    if (const double down = down_share(*period_, gpu); down > 0) put(group, DownGpus, down * share.of_time);
    put_use(group, GpuMemory, memory.times(1 / share.sharers / gibibyte), GpuMemorySize,
            size.times(1 / share.sharers / gibibyte));
    if (!load.share) {
      put(group, UnreadGpus, share.of_time);
      idle = {};
      return;
    }
    const bool works = r.busy_pct.value_or(*load.share * 100) >= idle_busy_pct;
    const bool holds_memory = memory.value_or(0) > gibibyte;
    const bool is_idle = !works && (holds_memory || (holder != nullptr && !holder->scheduler.empty()));
    group.basis_slots.at(std::to_underlying(load.basis)) += weight;
    if (load.is_cache_led) group.cache_led_slots += weight;
    if (r.busy_pct != r.graphics_pct) group.has_own_busy_series = true;
    put(group, Load, load.share.times(share.of_load));
    put(group, HeldGpus, works || holds_memory ? share.of_time : 0);
    put(group, IdleGpus, is_idle ? share.of_time : 0);
    if (!is_idle) {
      idle = {};
    } else if (share.sharers <= 1.2) {
      enter_idle(group, gpu, holder, idle);
    }
  }

  void enter_holding(Holding& holding, const GpuReadings& r, const GpuLoad& load,
                     const Workload* holder) const {
    const auto slots = static_cast<std::int32_t>(end_ - first_);
    if (holder != nullptr && holding.end != first_) holding.member = std::hash<std::string>{}(holder->id);
    const bool is_starting = holding.present + slots <= start_up_slots;
    holding.end = end_;
    holding.present += slots;
    if (!load.share) return;
    holding.measured += slots;
    const double busy_pct = load.has_requests ? 100 : r.busy_pct.value_or(*load.share * 100);
    if (busy_pct == 0) return;
    if (is_starting) {
      holding.was_touched_at_start = true;
    } else {
      holding.touched += slots;
      holding.peak_pct = std::max(holding.peak_pct, static_cast<float>(busy_pct));
    }
  }

  void enter_idle(Demand& group, const Gpu& gpu, const Workload* holder, IdleRun& run) {
    if (run.group != &group) run = {&group};
    run.length += end_ - first_;
    if (run.length * slot_length < Seconds{demands_->limits_->idle_s}) return;
    if (holder == nullptr && demands_->by_ == GroupBy::Node) {
      const auto found = std::ranges::find_if(period_->workloads, [&](const Workload& other) {
        return std::ranges::contains(other.gpus, gpu.id);
      });
      holder = found != period_->workloads.end() ? &*found : nullptr;
    }
    std::string owner = "GPU " + (gpu.index ? std::to_string(*gpu.index) : gpu.id);
    if (holder != nullptr)
      owner =
          holder->user.empty() ? name_group(GroupBy::Workload, period_->node, *holder).name : holder->user;
    group.idle_hours[owner] +=
        static_cast<double>(run.length - std::exchange(run.counted, run.length)) * slot_hours;
    group.longest_idle = std::max(group.longest_idle, run.length);
  }

  void enter_member(const Member& member) {
    Demand& group = *member.group;
    const Workload& workload = *member.workload;
    const WorkloadReadings& r = workload.readings;
    const Reading memory = highest(*period_, Subject::Workload, workload.id, workload_metrics, r,
                                   &WorkloadReadings::memory_used_bytes);
    note(group);
    put(group, Members, member.presence);
    put_use(group, Cpu, r.cpu_used_cores.times(member.presence), CpuLimit,
            r.cpu_allocated_cores.times(member.presence));
    put_use(group, Memory, memory.times(member.presence / gibibyte), MemoryLimit,
            r.memory_allocated_bytes.times(member.presence / gibibyte));
    put(group, Network, larger(r.rx_bytes_per_s, r.tx_bytes_per_s).times(member.presence * 1e-6));
    put(group, Storage, (r.read_bytes_per_s + r.write_bytes_per_s).times(member.presence * 1e-6));
    group.fullest_memory_gib = std::max(group.fullest_memory_gib, memory.value_or(0) / gibibyte);
    if (memory && r.memory_allocated_bytes.value_or(0) > 0)
      group.fullest_memory_share = std::max(group.fullest_memory_share, *memory / *r.memory_allocated_bytes);
    if (group.has_replicas())
      group.replica_gpus = std::max(group.replica_gpus, static_cast<double>(workload.gpus.size()));
    if (period_->job && period_->job->workload == workload.id)
      group.has_ended = period_->job->exit_code.has_value();
  }

  void enter_server(const Server& server) {
    const auto member = std::ranges::find_if(members_, [&](const Member& other) {
      return other.workload->id == server.workload ||
             std::ranges::find_first_of(other.workload->gpus, server.gpus) != other.workload->gpus.end();
    });
    if (member == members_.end() && (machine_ == nullptr || server.gpus.empty())) return;
    Demand& group = member != members_.end() ? *member->group : *machine_;
    const ServerReadings& r = server.readings;
    group.has_server = true;
    // Without its settings, a server is taken to need all its GPUs at once.
    const Reading replica =
        server.settings.tensor_parallel.times(server.settings.pipeline_parallel.value_or(1));
    group.replica_gpus =
        std::max(group.replica_gpus, replica.value_or(static_cast<double>(server.gpus.size())));
    if (models_.try_emplace(&group, server.model_name).first->second != server.model_name)
      group.is_single = false;
    const auto put_mean = [&](Channel sum, Channel count, Reading value) {
      put(group, sum, value);
      put(group, count, value.times(0) + 1.0);
    };
    put_mean(Cache, CacheServers,
             highest(*period_, Subject::Server, server.id, server_metrics, r, &ServerReadings::kv_cache_pct));
    put_mean(FirstToken, FirstTokenServers, r.time_to_first_token_s);
    put_mean(PerToken, PerTokenServers, r.time_per_token_s);
    put(group, Tokens, r.output_tokens_per_s);
    const bool queues = r.waiting_requests.value_or(0) >= min_waiting_requests ||
                        r.preemptions_per_s.value_or(0) > 0 || r.paused_requests.value_or(0) > 0;
    if (queues || r.waiting_requests) put(group, Queues, queues ? 1.0 : 0.0);
  }

  void enter_machine() {
    const HostReadings& r = period_->host;
    if (std::ranges::count_if(period_->workloads, [](const Workload& own) { return !own.gpus.empty(); }) > 1)
      machine_->is_single = false;
    const Reading memory =
        highest(*period_, Subject::Host, "", host_metrics, r, &HostReadings::memory_used_bytes);
    put_use(*machine_, Cpu, r.cpu_used_cores, CpuLimit, r.cpu_total_cores);
    put_use(*machine_, Memory, memory.times(1 / gibibyte), MemoryLimit,
            r.memory_total_bytes.times(1 / gibibyte));
    put(*machine_, Storage, (r.read_bytes_per_s + r.write_bytes_per_s).times(1e-6));
  }

  GroupedDemand* demands_;
  const Frame* period_;
  Node* node_;
  Slot first_, end_;
  std::vector<Member> members_;
  std::vector<Reading> server_shares_;  ///< Of what each can safely serve.
  std::vector<Demand*> groups_;
  std::vector<std::pair<Demand*, double>> holders_;  ///< Of the GPU that is being entered.
  std::map<const Demand*, std::string_view> models_;
  Demand* machine_ = nullptr;
};

Demand& GroupedDemand::group_of(const Frame& period, const Workload& workload) {
  const Demand named = name_group(by_, period.node, workload);
  Demand& group = groups_.try_emplace(group_key(named), named).first->second;
  if (group.user.empty() && group.is_single) group.user = workload.user;
  // dcgm-exporter knows a pod by its name, and the agent by its UID.
  if (workload.scheduler == "kubernetes") {
    const bool is_by_name = workload.id == fmt::format("pod/{}/{}", workload.name_space, workload.name);
    group.exporter = is_by_name ? Exporter::Dcgm : Exporter::Agent;
  }
  return group;
}

Demand& GroupedDemand::machine_of(const Frame& period) {
  const auto [entry, is_new] = groups_.try_emplace(machine_key(period.node));
  entry->second.is_machine = true;
  if (is_new) entry->second.name = period.node.empty() ? unnamed_machine : std::string_view{period.node};
  return entry->second;
}

void GroupedDemand::add(const Frame& period, Slot first, Slot end) {
  Entry{*this, period, nodes_[period.node], first, end}.enter();
}

void GroupedDemand::link(const Frame& period, GroupedDemand& other) {
  const Node& node = nodes_.at(period.node);
  const Node& same = other.nodes_.at(period.node);
  if (node.machine != nullptr) node.machine->group = same.machine;
  for (std::size_t at = 0; at < node.groups.size(); ++at)
    node.groups[at].group->group = other.by_ == GroupBy::Node ? same.machine : same.groups[at].group;
}

Slot GroupedDemand::group_slots() const {
  Slot sum = 0;
  for (const Demand& group : groups_ | std::views::values) sum += std::max<Slot>(0, group.end - group.first);
  return sum;
}

void GroupedDemand::coarsen() {
  for (Demand& group : groups_ | std::views::values) {
    for (const Channel channel : {GpuMemory, GpuMemorySize, Cpu, Memory, Network, Storage})
      group.channels.at(channel).coarsen();
  }
}

void GroupedDemand::pack_ended(Slot slot) {
  for (Demand& group : groups_ | std::views::values) {
    if (group.end < slot) std::ranges::for_each(group.channels, &Series::finish);
  }
}

void GroupedDemand::finish() {
  for (Demand& group : groups_ | std::views::values) {
    std::ranges::for_each(group.channels, &Series::finish);
    // Those of a job's nodes may end a little apart, but a pod that was replaced has let its GPU go.
    const Slot last = group.end - (group.scheduler == "slurm" ? 2 : 0);
    std::erase_if(group.holdings, [&](const auto& entry) { return entry.second.end < last; });
  }
  for (const auto& [name, node] : nodes_) {
    if (node.machine == nullptr) continue;
    // Beside workloads, the machine stands only for the GPUs that they left.
    if (node.has_workloads && by_ != GroupBy::Node) {
      groups_.erase(machine_key(name));
    } else if (!node.has_workloads && is_empty_node(*node.machine, has_workloads_)) {
      empty_nodes_.push_back(std::move(groups_.extract(machine_key(name)).mapped()));
    }
  }
  std::ranges::sort(empty_nodes_, {}, &Demand::name);
  nodes_.clear();
}

}  // namespace gpusol::planning
