#include "analysis/fleet/fleet_map.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "analysis/findings/finding_kinds.hpp"
#include "analysis/fleet/wastes.hpp"
#include "model/figures.hpp"
#include "model/mig.hpp"
#include "model/sol.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_map_findings = 50;

// With one of the two SOLs unread, the other says what the GPU delivers only if it is high.
Reading delivered_by(const GpuReadings& r) {
  const double known = std::max(r.compute_sol_pct.value_or(0), r.memory_sol_pct.value_or(0));
  return (r.compute_sol_pct && r.memory_sol_pct) || known >= high_delivery_pct ? Reading{known} : Reading{};
}

/// The share of the card that some of its slices have, and their mean busy time.
std::pair<double, Reading> load_of_slices(const Gpu& gpu, const auto& counts) {
  Reading sum = 0.0;
  double share = 0;
  for (const Slice& slice : gpu.slices | std::views::filter(counts)) {
    sum = sum + slice.readings.busy_pct.times(share_of_card(gpu, slice));
    share += share_of_card(gpu, slice);
  }
  return {share, share > 0 ? sum.times(1 / share) : Reading{}};
}

Delivery delivery_of(const MapGpu& own) {
  const Gpu& gpu = *own.gpu;
  if (gpu.state != GpuState::Ok) return Delivery::Unknown;
  if (!is_at_work(gpu)) {
    if (!gpu.readings.busy_pct.or_else(load_of_slices(gpu, [](const Slice&) { return true; }).second))
      return Delivery::Unknown;
    return own.holders.empty() ? Delivery::Free : Delivery::Idle;
  }
  if (!own.delivered_pct)
    return gpu.readings.busy_pct.value_or(100) < mostly_busy_pct ? Delivery::PartBusy : Delivery::Busy;
  if (*own.delivered_pct >= high_delivery_pct) return Delivery::High;
  return *own.delivered_pct >= medium_delivery_pct ? Delivery::Medium : Delivery::Low;
}

// As in the ledger, several holders have equal parts of a GPU, and a GPU that is in use is held by somebody.
std::vector<GpuHolder> holders_on(const Frame& frame, const Gpu& gpu) {
  std::vector<GpuHolder> holders;
  for (const Workload& workload : frame.workloads) {
    if (std::ranges::contains(workload.gpus, gpu.id))
      holders.emplace_back(owner_of(frame.node, workload), workload.presence, gpu.readings.busy_pct,
                           &workload);
  }
  if (holders.empty() && shows_use(gpu.readings)) return {{.busy_pct = gpu.readings.busy_pct}};
  double all = 0;
  for (GpuHolder& holder : holders) {
    const auto is_own = [&](const Slice& slice) {
      return std::ranges::contains(holder.workload->slices, slice.id);
    };
    if (const auto [share, busy_pct] = load_of_slices(gpu, is_own); share > 0) {
      holder.share *= share;
      holder.busy_pct = busy_pct;
    }
    all += holder.share;
  }
  for (GpuHolder& holder : holders) {
    holder.share /= std::max(1.0, all);
    // In a step that was held only in part, all the work fell into that part.
    const double held = gpu.slices.empty() ? all : holder.workload->presence;
    if (holder.busy_pct && held > 0 && held < 1) holder.busy_pct = std::min(100.0, *holder.busy_pct / held);
  }
  std::ranges::stable_sort(holders, std::greater{}, &GpuHolder::share);
  return holders;
}

bool passes_filter(const MapGpu& own, const FleetFilter& filter) {
  const auto is_wanted = [&](const GpuHolder& holder) { return filter.has(holder.owner); };
  return (filter.has({}) || std::ranges::any_of(own.holders, is_wanted)) &&
         (filter.gpu_model.empty() || filter.gpu_model == own.gpu->name) &&
         (filter.finding.empty() || std::ranges::contains(own.findings, filter.finding, &Finding::id));
}

MapGpu map_gpu_of(const NodeState& node, const Gpu& gpu) {
  MapGpu own{&gpu};
  if (node.status != NodeStatus::Up) return own;
  own.holders = holders_on(node.frame, gpu);
  if (gpu.state == GpuState::Ok) own.delivered_pct = delivered_by(gpu.readings);
  own.delivery = delivery_of(own);
  own.health = health_status_of(worst_fault(node.assessment.faults, gpu.id));
  for (const Finding& finding : node.assessment.findings) {
    if (std::ranges::any_of(finding.gpus, [&](const std::string& id) { return gpu.has(id); }))
      own.findings.push_back(&finding);
  }
  return own;
}

void add_choices(FleetMap& map, const MapGpu& own) {
  std::set<const FilterChoice*> counted_in;
  const auto add = [&](FilterChoices& choices, std::string_view value, std::string_view label) {
    if (value.empty()) return;
    FilterChoice& choice = choices.try_emplace(std::string{value}, std::string{label}).first->second;
    choice.gpus += counted_in.insert(&choice).second ? 1 : 0;
  };
  add(map.gpu_models, own.gpu->name, short_gpu_name(own.gpu->name));
  for (const GpuHolder& holder : own.holders) {
    add(map.users, holder.owner.user, holder.owner.user);
    add(map.name_spaces, holder.owner.name_space, holder.owner.name_space);
  }
  for (const Finding* finding : own.findings) {
    const auto kinds = finding_kinds();
    const auto kind = std::ranges::find(kinds, finding->id, &FindingKind::id);
    add(map.finding_kinds, finding->id, kind != kinds.end() ? kind->title : finding->title);
  }
}

// A node without a matching GPU counts only while nothing is left out.
bool counts_node(const MapNode& node, const FleetFilter& filter) {
  return std::ranges::any_of(node.gpus, &MapGpu::matches) ||
         (filter.has({}) && filter.gpu_model.empty() && filter.finding.empty());
}

void add_findings_and_faults(FleetMap& map, const MapNode& node, const Scope& scope,
                             const FleetFilter& filter) {
  const auto is_shown = [&](const std::string& id) {
    return std::ranges::any_of(node.gpus, [&](const MapGpu& own) { return own.matches && own.gpu->has(id); });
  };
  for (const Finding& finding : node.state->assessment.findings) {
    if ((filter.finding.empty() || filter.finding == finding.id) &&
        (finding.gpus.empty() ? !scope.chooses_gpus() : std::ranges::any_of(finding.gpus, is_shown)))
      map.findings.emplace_back(&finding, node.state);
  }
  for (const Fault& fault : node.state->assessment.faults) {
    if (fault.gpu.empty() || is_shown(fault.gpu)) map.faults.push_back(fault);
  }
}

void keep_worst(FleetMap& map) {
  map.finding_count = map.findings.size();
  std::ranges::stable_sort(map.findings, std::greater{}, [](const MapFinding& own) {
    return std::pair{own.finding->severity, lost_gpus_of(*own.finding).value_or(0)};
  });
  map.findings.resize(std::min(map.findings.size(), max_map_findings));
  for (MapFinding& own : map.findings) {
    const Finding& finding = *own.finding;
    const auto owners = owners_of(finding, own.node->frame);
    Scope scope{.node = own.node->name};
    // A straggler shows only beside its peers.
    if (finding.gpus.size() == 1 && finding.id != "straggler") scope.gpu = finding.gpus.front();
    if (scope.gpu.empty() && owners.size() == 1) scope = {.workload = owners.front().job};
    own.where = place_words(*own.node, finding.gpus);
    own.link = link_to(std::move(scope), finding, map.state->time);
  }
  std::ranges::stable_sort(map.faults, std::greater{}, &Fault::status);
  map.faults.resize(std::min(map.faults.size(), max_map_findings));
}

void add_means(FleetMap& map, const Frame& read) {
  const auto mean = [&](Reading GpuReadings::* field) {
    Reading sum = 0.0;
    for (const Gpu& gpu : read.gpus | std::views::filter(is_at_work)) sum = sum + gpu.readings.*field;
    return map.working_count > 0 ? sum.times(1 / static_cast<double>(map.working_count)) : Reading{};
  };
  map.busy_pct = mean(&GpuReadings::busy_pct);
  map.compute_pct = mean(&GpuReadings::compute_sol_pct);
  map.memory_pct = mean(&GpuReadings::memory_sol_pct);
}

std::string count_words(std::size_t count) { return whole_number(static_cast<double>(count)); }

// In a fleet, a few GPUs without counters must not cost all the others their figures.
std::string words_on_counted(const FleetMap& map, const Frame& read) {
  if (map.compute_pct || map.memory_pct) return {};
  Rollup compute;
  Rollup memory;
  std::size_t count = 0;
  bool is_lower_bound = false;
  for (const Gpu& gpu : read.gpus | std::views::filter(is_at_work)) {
    const GpuReadings& r = gpu.readings;
    if (!r.compute_sol_pct || !r.memory_sol_pct) continue;
    compute.add(*r.compute_sol_pct, Seconds{1});
    memory.add(*r.memory_sol_pct, Seconds{1});
    is_lower_bound = is_lower_bound || compute_is_lower_bound(r);
    ++count;
  }
  if (count == 0) return {};
  return fmt::format(
      " The {} {} of peak arithmetic and {} of peak bandwidth.",
      count == 1 ? "one with counters reaches" : fmt::format("{} with counters reach", count_words(count)),
      compute_sol(compute.mean(), is_lower_bound), percent(memory.mean()));
}

std::string fleet_verdict(const FleetMap& map, const Frame& read) {
  std::string text = headline_of(read).text() + words_on_counted(map, read);
  if (map.state->is_loading && read.gpus.empty()) return "The first figures are on their way.";
  if (map.node_count == 0 && !map.state->nodes.empty()) return "No GPU matches that choice.";
  if (read.gpus.empty() && (map.down_count > 0 || !map.state->problem.empty()))
    text = "No GPU can be read now.";
  if (const std::size_t idle = map.count(Delivery::Idle); idle > 0 && read.gpus.size() > 1)
    text += fmt::format(" {} {} held but idle.", count_words(idle), idle == 1 ? "GPU is" : "GPUs are");
  if (map.down_count == 0) return text;
  if (map.node_count == 1) return text + " The node is down.";
  return fmt::format("{} {} of {} nodes {} down.", text, count_words(map.down_count),
                     count_words(map.node_count), map.down_count == 1 ? "is" : "are");
}

}  // namespace

FleetMap make_fleet_map(const FleetState& state, const Scope& scope, const FleetFilter& filter,
                        const Prices& prices) {
  FleetMap map{.state = &state, .prices = prices};
  Frame read;  // All the matching GPUs of the nodes that are up, as if of one machine.
  for (const SharedNode& known : state.nodes) {
    if (!scope.has_node(known->name)) continue;
    MapNode node{known.get()};
    for (const Gpu& gpu : known->gpus) {
      if (!scope.has_gpu(known->frame, gpu)) continue;
      MapGpu& own = node.gpus.emplace_back(map_gpu_of(*known, gpu));
      add_choices(map, own);
      own.matches = passes_filter(own, filter);
      if (!own.matches) continue;
      ++map.gpu_count;
      ++map.counts.at(std::to_underlying(own.delivery));
      map.working_count += own.delivery < Delivery::Idle ? 1 : 0;
      if (known->status == NodeStatus::Up) read.gpus.push_back(gpu);
    }
    if (node.gpus.empty() && scope.chooses_gpus()) continue;
    if (counts_node(node, filter)) {
      ++map.node_count;
      map.down_count += known->status == NodeStatus::Down ? 1 : 0;
      add_findings_and_faults(map, node, scope, filter);
    }
    map.nodes.push_back(std::move(node));
  }
  keep_worst(map);
  add_means(map, read);
  add_wastes(map, scope, filter);
  map.verdict = fleet_verdict(map, read);
  return map;
}

}  // namespace gpusol
