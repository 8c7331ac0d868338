#include "analysis/plan/demand_table.hpp"

#include <ranges>

#include "analysis/plan/naming.hpp"
#include "analysis/plan/period_load.hpp"
#include "model/catalogue.hpp"

namespace gpusol::planning {
namespace {

constexpr double idle_busy_pct = 1;

}  // namespace

/// One period of one node, as it is entered.
class DemandTable::Entry {
 public:
  Entry(DemandTable& demands, const Frame& period, Node& node, Slot first, Slot end)
      : demands_{&demands}, period_{&period}, node_{&node}, first_{first}, end_{end} {}

  void enter() {
    const Frame& period = *period_;
    if (demands_->by_ != GroupBy::Node) find_members();
    for (const Server& server : period.servers)
      server_shares_.push_back(server_share(period, server, demands_->limits_));
    for (const Gpu& gpu : period.gpus) enter_gpu(gpu);
    for (const Member& member : members_) enter_member(member);
    for (const Server& server : period.servers) enter_server(server);
    if (machine_ != nullptr) enter_machine();
    for (Demand* group : groups_) {
      put(*group, Nodes, 1.0);
      put_limit(*group, NetworkLimit, period.host.link_bytes_per_s.times(1e-6));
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
    bool holds_gpu = false;  ///< The one that is being entered.
  };

  void find_members() {
    const auto& workloads = period_->workloads;
    auto& known = node_->groups;
    if (!std::ranges::equal(known | std::views::keys, workloads, {}, {}, &Workload::id)) {
      known.clear();
      for (const Workload& workload : workloads)
        known.emplace_back(workload.id, &demands_->group_of(*period_, workload));
    }
    members_.reserve(workloads.size());
    for (const auto [workload, group] : std::views::zip(workloads, known | std::views::values)) {
      members_.emplace_back(&workload, group, presence_of(*period_, workload));
      node_->has_workloads = node_->has_workloads || !workload.gpus.empty();
    }
  }

  void put(Demand& group, Channel channel, Reading value) const {
    for (Slot slot = first_; value && slot < end_; ++slot) group.channels.at(channel).add(slot, *value);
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

  Demand& machine() { return *(machine_ = machine_ != nullptr ? machine_ : &demands_->machine_of(*period_)); }

  void enter_gpu(const Gpu& gpu) {
    Seen& seen = node_->gpus[gpu.id];
    if (seen.end < first_) seen.idle = {};
    holders_.clear();
    double presence = 0;
    for (Member& member : members_) {
      member.holds_gpu = std::ranges::contains(member.workload->gpus, gpu.id);
      if (member.holds_gpu) presence += member.presence;
    }
    if (presence == 0) enter_share(machine(), gpu, {1, 1, 1}, nullptr, seen.idle);
    for (const Member& member : members_ | std::views::filter(&Member::holds_gpu)) {
      const double sharers = std::max(1.0, presence);
      enter_share(*member.group, gpu, {member.presence / sharers, member.presence / presence, sharers},
                  member.workload, seen.idle);
    }
    // A GPU that comes back with the same work had a gap in its data, and not a rest.
    for (const auto& [group, share] : seen.holders) {
      const bool is_back = std::ranges::contains(holders_ | std::views::keys, group);
      for (Slot slot = seen.end; is_back && slot < first_; ++slot)
        group->channels[AbsentGpus].add(slot, share);
    }
    std::swap(seen.holders, holders_);
    seen.end = end_;
  }

  struct Share {
    double of_time, of_load, sharers;
  };

  void enter_share(Demand& group, const Gpu& gpu, const Share& share, const Workload* holder, IdleRun& idle) {
    const GpuReadings& r = gpu.readings;
    const GpuLoad load = load_of(*period_, gpu, server_shares_);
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
    put(group, Load, load.share.times(share.of_load));
    put(group, HeldGpus, works || holds_memory ? share.of_time : 0);
    put(group, IdleGpus, is_idle ? share.of_time : 0);
    if (!is_idle) {
      idle = {};
    } else if (share.sharers <= 1.2) {
      enter_idle(group, gpu, holder, idle);
    }
  }

  void enter_idle(Demand& group, const Gpu& gpu, const Workload* holder, IdleRun& run) {
    if (run.group != &group) run = {&group};
    run.length += end_ - first_;
    if (run.length * slot_length < Seconds{demands_->limits_.idle_s}) return;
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
    const bool queues = r.waiting_requests.value_or(0) >= 1 || r.preemptions_per_s.value_or(0) > 0 ||
                        r.paused_requests.value_or(0) > 0;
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
    put(*machine_, Network, larger(r.rx_bytes_per_s, r.tx_bytes_per_s).times(1e-6));
    put(*machine_, Storage, (r.read_bytes_per_s + r.write_bytes_per_s).times(1e-6));
  }

  DemandTable* demands_;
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

Demand& DemandTable::group_of(const Frame& period, const Workload& workload) {
  const Demand named = name_group(by_, period.node, workload);
  return groups_.try_emplace("workload " + named.name, named).first->second;
}

Demand& DemandTable::machine_of(const Frame& period) {
  const auto [entry, is_new] = groups_.try_emplace("node " + period.node);
  entry->second.is_machine = true;
  if (is_new) entry->second.name = period.node.empty() ? "all GPUs" : period.node;
  return entry->second;
}

void DemandTable::add_period(const Frame& period) {
  const double end = Seconds{period.time.time_since_epoch()} / slot_length;
  const double length = period.interval / slot_length;
  const Slot count = std::clamp<Slot>(std::llround(length), 1, 7 * slots_per_day);
  const Slot last = count > 1 ? std::llround(end) - 1 : static_cast<Slot>(std::floor(end - (length / 2)));
  Node& node = nodes_[period.node];
  // Samples come a little early or late, which must make neither gaps nor overlaps.
  const bool follows_on = node.end > 0 && length >= 1.4 && last - count <= node.end;
  const Slot first = std::max(node.end, follows_on ? node.end : last - count + 1);
  if (first > last) return;
  if (end_ > 0 && std::abs(first - first_) > max_slots) {
    is_cut_short_ = true;
    return;
  }
  is_dated_ = period.clock == Clock::Utc;
  first_ = std::min(first_, first);
  end_ = std::max(end_, last + 1);
  Entry{*this, period, node, first, last + 1}.enter();
  node.end = last + 1;
}

void DemandTable::finish() {
  bucketer_.finish();
  for (Demand& group : groups_ | std::views::values) std::ranges::for_each(group.channels, &Series::finish);
  for (const auto& [name, node] : nodes_) {
    const auto rest = node.has_workloads ? groups_.extract("node " + name) : decltype(groups_)::node_type{};
    if (!rest) continue;
    for (Slot slot = rest.mapped().first; slot < rest.mapped().end; ++slot)
      unallocated_gpu_hours_ += rest.mapped().at(Gpus, slot).value_or(0) * slot_hours;
  }
  nodes_.clear();
}

}  // namespace gpusol::planning
