#include "analysis/fleet/wastes.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_wastes = 20;

// Less than this is not worth a place in the list, unless a finding names it. No job keeps a GPU busy all the
// time.
constexpr double min_wasted_share = 0.15, min_wasted_gpus = 0.05;

struct WasteTally {
  Waste waste;
  const NodeState* node = nullptr;
  double idle = 0;
  std::map<std::string_view, std::pair<double, const Finding*>> losses;  ///< By the finding's id.
};

void add_to_sum(WasteSum& sum, double held, double wasted, Reading price) {
  sum.held += held;
  sum.wasted += wasted;
  sum.cost_per_hour = sum.cost_per_hour + price.times(wasted);
}

std::string gpu_amount(double gpus) {
  const std::string text = gpus >= 100 ? whole_number(gpus) : fixed(gpus, gpus < 0.095 ? 2 : 1);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

void finish_sum(WasteSum& sum, const Prices& prices) {
  if (prices.empty()) sum.cost_per_hour = {};
  const std::string held = gpu_amount(sum.held);
  sum.words =
      fmt::format("{} of {} {}{}", gpu_amount(sum.wasted), held, held == "1" ? "GPU" : "GPUs",
                  sum.cost_per_hour ? fmt::format(", {} an hour", prices.money(sum.cost_per_hour)) : "");
}

// Returns the share of the holder's part that is wasted.
double add_holding(WasteTally& tally, const NodeState& node, const MapGpu& own, const GpuHolder& holder) {
  Waste& waste = tally.waste;
  if (tally.node == nullptr) waste.owner = holder.owner;
  if (waste.owner.job != holder.owner.job) waste.owner.job.clear();
  if (std::exchange(tally.node, &node) != &node && !node.name.empty()) waste.nodes.push_back(node.name);
  if (waste.gpus.empty() || waste.gpus.back() != own.gpu->id) waste.gpus.push_back(own.gpu->id);
  const double idle = 1 - (*holder.busy_pct / 100);
  tally.idle += idle * holder.share;
  double lost = 0;
  for (const Finding* finding : own.findings) {
    const auto is_own = [&](const std::string& id) {
      return own.gpu->has(id) && (holder.workload == nullptr || holds_device(*holder.workload, id));
    };
    const double each = lost_gpus_of(*finding).value_or(0) / static_cast<double>(finding->gpus.size());
    if (each <= 0 || std::ranges::none_of(finding->gpus, is_own)) continue;
    lost += each;
    tally.losses.try_emplace(finding->id, 0.0, finding).first->second.first += each * holder.share;
  }
  return std::min(1.0, std::max(idle, lost));
}

// A loss without a known cause is still a loss.
Finding cause_of_waste(const WasteTally& tally) {
  const WasteSum& sum = tally.waste.sum;
  const auto losses = tally.losses | std::views::values;
  const auto most = std::ranges::max_element(losses, {}, [](const auto& loss) { return loss.first; });
  if (most != losses.end() && (*most).first >= tally.idle / 3) return *(*most).second;
  const double idle_pct = 100 * tally.idle / sum.held;
  const std::string_view subject = tally.waste.gpus.size() == 1 ? "GPU" : "GPUs";
  if (idle_pct > 99) {
    return {
        .title = "idle just now",
        .severity = Severity::Info,
        .summary = fmt::format("Nothing runs on the {}, but not yet for long enough to judge.", subject),
        .advice =
            "Look at the charts. A job that starts, saves or waits for requests can be idle for a while."};
  }
  return {
      .title = "idle part of the time",
      .severity = Severity::Info,
      .summary = fmt::format("No kernel runs on the {} for {} of the time, and the cause is not known.",
                             subject, percent(idle_pct)),
      .advice = "Look at the charts for pauses that recur. Under `gpusol run`, a job's waits get a cause."};
}

Waste finish_waste(WasteTally& tally, const FleetMap& map) {
  tally.waste.cause = cause_of_waste(tally);
  Waste waste = std::move(tally.waste);
  finish_sum(waste.sum, map.prices);
  waste.where = waste.nodes.size() > 1
                    ? fmt::format("{} on {} nodes", counted(waste.gpus.size(), "GPU"), waste.nodes.size())
                    : place_words(*tally.node, waste.gpus);
  Scope scope{.workload = waste.owner.workload};
  if (scope.workload.empty()) scope = {tally.node->name, waste.gpus.size() == 1 ? waste.gpus.front() : ""};
  waste.link = link_to(std::move(scope), waste.cause, map.state->time);
  return waste;
}

void keep_largest(FleetMap& map, std::map<std::string, WasteTally>& tallies,
                  const std::map<std::pair<bool, std::string>, WasteSum>& owners) {
  std::vector<WasteTally*> largest;
  for (WasteTally& tally : tallies | std::views::values) {
    const WasteSum& sum = tally.waste.sum;
    if (sum.wasted >= min_wasted_gpus && (sum.wasted >= min_wasted_share * sum.held || !tally.losses.empty()))
      largest.push_back(&tally);
  }
  // Where every GPU has a price, money decides.
  const auto size_of = [&](const WasteSum& sum) {
    return map.waste.cost_per_hour ? *sum.cost_per_hour : sum.wasted;
  };
  std::ranges::stable_sort(largest, std::greater{},
                           [&](const WasteTally* own) { return size_of(own->waste.sum); });
  for (WasteTally* tally : largest | std::views::take(max_wastes))
    map.wastes.push_back(finish_waste(*tally, map));

  for (const auto& [key, sum] : owners) {
    if (sum.wasted >= min_wasted_gpus) map.owners.emplace_back(key.second, key.first, sum);
  }
  std::ranges::stable_sort(map.owners, std::greater{},
                           [&](const OwnerWaste& own) { return size_of(own.sum); });
  map.owners.resize(std::min(map.owners.size(), max_wastes));
  for (OwnerWaste& owner : map.owners) finish_sum(owner.sum, map.prices);
}

}  // namespace

void add_wastes(FleetMap& map, const Scope& scope, const FleetFilter& filter) {
  std::map<std::string, WasteTally> tallies;
  std::map<std::pair<bool, std::string>, WasteSum> owners;
  const auto add = [&](const NodeState& node, const MapGpu& own, const GpuHolder& holder) {
    const JobOwner& owner = holder.owner;
    if (!holder.busy_pct || holder.share <= 0 || !filter.has(owner) ||
        (holder.workload != nullptr && !scope.has_workload(node.frame, *holder.workload)))
      return;
    WasteTally& tally = tallies[owner.workload.empty() ? '\n' + node.name : owner.workload];
    const double wasted = holder.share * add_holding(tally, node, own, holder);
    const Reading price = map.prices.of(own.gpu->name);
    add_to_sum(tally.waste.sum, holder.share, wasted, price);
    add_to_sum(map.waste, holder.share, wasted, price);
    // A pod's user is whoever its container runs as, which is often root.
    const bool is_user = owner.name_space.empty();
    if (const std::string& name = is_user ? owner.user : owner.name_space; !name.empty())
      add_to_sum(owners[{is_user, name}], holder.share, wasted, price);
  };
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& own : node.gpus) {
      if (!own.matches || own.delivery == Delivery::Unknown) continue;
      for (const GpuHolder& holder : own.holders) add(*node.state, own, holder);
    }
  }
  finish_sum(map.waste, map.prices);
  keep_largest(map, tallies, owners);
}

std::string place_words(const NodeState& node, std::span<const std::string> ids) {
  constexpr std::size_t max_named = 8;
  std::vector<std::string> labels;
  for (const Gpu& gpu : node.gpus) {
    if (std::ranges::any_of(ids, [&](const std::string& id) { return gpu.has(id); }))
      labels.push_back(gpu_label(gpu.index, gpu.id));
  }
  if (labels.empty()) return node.name;
  const std::string gpus = labels.size() > max_named ? counted(labels.size(), "GPU")
                                                     : fmt::format("GPU {}", fmt::join(labels, ", "));
  return node.name.empty() ? gpus : fmt::format("{}, {}", node.name, gpus);
}

ViewLink link_to(Scope scope, const Finding& finding, Time now) {
  Time from = now - std::chrono::hours{1};
  if (!finding.span.empty())
    from = std::min(from, finding.span.from - to_duration(finding.span.length() / 4));
  // Viewers share an answer only if they ask for the same span.
  return {std::move(scope), std::chrono::floor<std::chrono::duration<std::int64_t, std::ratio<300>>>(from)};
}

}  // namespace gpusol
