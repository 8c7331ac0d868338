#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/scheduler_settings.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

constexpr double busy_share = 0.8;
// Less than this share of the GPU time is not worth a change.
constexpr double min_gain = 0.1;

const Resource& gpu_of(const WorkloadPlan& plan) { return plan.resources[GpuResource]; }

void advise_reclaim(WorkloadPlan& plan) {
  const Demand& demand = *plan.demand;
  const double hours = std::ranges::fold_left(demand.idle_hours | std::views::values, 0.0, std::plus{});
  // A server waits for requests by design, unless it never has any.
  if (hours < 0.02 * plan.gpu_hours || hours == 0 ||
      (plan.kind == Kind::Serving && hours < 0.9 * plan.gpu_hours))
    return;
  Advice advice{
      .id = "reclaim",
      .gpu_hours_per_month = plan.has_finished ? Reading{} : hours * hours_per_month / plan.covered_hours};
  advice.owners.assign(demand.idle_hours.begin(), demand.idle_hours.end());
  std::ranges::stable_sort(advice.owners, std::greater{}, &std::pair<std::string, double>::second);
  const auto named = advice.owners | std::views::take(4) | std::views::transform([](const auto& owner) {
                       return fmt::format("{} ({})", owner.first, rounded(owner.second));
                     });
  advice.summary = fmt::format(
      "{} GPU-hours were held and idle, for up to {} on end: {}. Ask the holders to let go, or end idle "
      "sessions after a set time.",
      rounded(hours), duration(demand.longest_idle * slot_length), fmt::join(named, ", "));
  plan.wasted_gpu_hours = std::max(plan.wasted_gpu_hours, hours);
  plan.advice.push_back(std::move(advice));
}

void advise_scale_up(WorkloadPlan& plan) {
  std::vector<std::string> parts;
  for (const auto [title, resource] : std::views::zip(resource_titles, plan.resources)) {
    if (resource.verdict == Verdict::Under)
      parts.push_back(fmt::format("{} from {} to {} {}", title, rounded(resource.allocated),
                                  rounded(resource.target), resource.unit));
  }
  if (parts.empty()) return;
  const Resource& gpu = gpu_of(plan);
  plan.advice.push_back({.id = "scale-up",
                         .summary = fmt::format("It runs too hot. Raise {}. A full resource hides how much "
                                                "more is wanted, so plan again afterwards.",
                                                fmt::join(parts, ", and ")),
                         .gpu_hours_per_month = gpu.verdict == Verdict::Under
                                                    ? (*gpu.allocated - *gpu.target) * hours_per_month
                                                    : Reading{}});
}

void advise_autoscale(WorkloadPlan& plan) {
  const Demand& demand = *plan.demand;
  const double max = std::ceil(*gpu_of(plan).target / demand.replica_gpus);
  Advice advice{.id = "autoscale"};
  for (const Reading peak : plan.week_peaks)
    advice.replicas.push_back(
        std::clamp(std::ceil(peak.value_or(1e9) / busy_share / demand.replica_gpus), 1.0, max));
  const double mean = std::ranges::fold_left(advice.replicas, 0.0, std::plus{}) / hours_per_week;
  if (mean > (1 - min_gain) * max) return;
  const double min_count = std::ranges::min(advice.replicas);
  advice.gpu_hours_per_month = (max - mean) * demand.replica_gpus * hours_per_month;
  advice.summary = fmt::format(
      "By the hour of the week it needs {} to {} replicas, {} on average, against {} all the time for the "
      "peak. Allow for the minutes that a replica takes to load.",
      min_count, max, fixed(mean, 1), max);
  // The rule leaves the way to the target to the steps.
  advice.settings = autoscaler_settings(
      plan, min_count, std::max(max, std::ceil(*gpu_of(plan).allocated / demand.replica_gpus)));
  plan.advice.push_back(std::move(advice));
}

void advise_batch(WorkloadPlan& plan, const OffPeak& window) {
  const Resource& gpu = gpu_of(plan);
  const double size = std::min(*gpu.allocated, *gpu.target);
  const double grain = plan.demand->replica_gpus;
  const int hours = (window.end_hour - window.start_hour + 24) % 24;
  double peak = 0;
  for (int hour = 0; std::cmp_less(hour, hours_per_week); ++hour) {
    if ((hour - window.start_hour + 24) % 24 < hours)
      peak = std::max(peak, plan.week_peaks.at(hour).value_or(0));
  }
  const double free = size - (grain * std::max(1.0, std::ceil(peak / busy_share / grain)));
  if (free < 1) return;
  plan.advice.push_back({.id = "batch-off-peak",
                         .summary = fmt::format(
                             "From {:02}:00 to {:02}:00, {} of {} GPUs are free for batch work: {} GPU-hours "
                             "a day. These are the hours that autoscaling would save, so choose one.",
                             window.start_hour, window.end_hour, free, size, free * hours),
                         .gpu_hours_per_month = free * hours * hours_per_month / 24});
}

/// One GPU's memory, and what the workload needs of it.
std::pair<Reading, Reading> memory_of(const WorkloadPlan& plan) {
  const Demand& demand = *plan.demand;
  const Reading size = demand.unknown_limits[GpuMemorySize]
                           ? Reading{}
                           : quantile_of(mean_curve(demand, GpuMemorySize, Gpus), 0.5);
  return {size, quantile_of(curve_of(demand, GpuMemory), 1).times(headroom)};
}

void advise_mig(WorkloadPlan& plan) {
  const std::string& name = plan.demand->gpu_name;
  const bool has_sevenths =
      std::ranges::any_of(std::array{"A100", "A800", "H100", "H800", "H20", "B200", "B300"},
                          [&](const char* chip) { return name.contains(chip); });
  const Resource& gpu = gpu_of(plan);
  const auto [size, need] = memory_of(plan);
  if (!has_sevenths || !size || !need || gpu.allocated != 1.0 || plan.service.queue_pct.value_or(0) > 0)
    return;
  for (const auto& [sevenths, eighths] : {std::pair{1, 1}, {2, 2}, {3, 4}, {4, 4}}) {
    if (headroom * *gpu.typical_peak > sevenths / 7.0 || *need > *size * eighths / 8) continue;
    plan.advice.push_back(
        {.id = "mig",
         .summary = fmt::format("It fits a {}g MIG slice, with {}/7 of the SMs and about {} GiB. That is a "
                                "larger step than 20%, and each kernel will take longer.",
                                sevenths, sevenths, fixed(*size * eighths / 8, 0)),
         .settings = "nvidia-smi mig -lgip    # lists the profiles' names",
         .gpu_hours_per_month = (1 - std::max(sevenths / 7.0, eighths / 8.0)) * hours_per_month});
    return;
  }
}

void advise_sharing_within(WorkloadPlan& plan) {
  const auto [size, need] = memory_of(plan);
  if (!size || !need) return;
  const double held = plan.max_held.value_or(0);
  // What one GPU holds cannot be split over two.
  const double on_each = std::max(1.0, std::floor(*size / (headroom * plan.demand->fullest_gpu_gib)));
  const double gpus = std::ceil(std::max({held / on_each, *gpu_of(plan).typical_peak / busy_share, 1.0}));
  if (gpus > held - 1) return;
  plan.advice.push_back({.id = "time-slice",
                         .summary = fmt::format("What {} GPUs hold at most would fit on {}, by memory and by "
                                                "load. Time-slicing does not keep their memory apart.",
                                                rounded(held), gpus),
                         .settings = time_slicing_settings(std::ceil(held / gpus)),
                         .gpu_hours_per_month = (held - gpus) * hours_per_month});
}

/// Workloads on one GPU.
struct Bin {
  std::vector<WorkloadPlan*> plans;
  double free_memory;
  std::map<Slot, double> load;

  // They may be busy together for up to 5% of the time that either is.
  [[nodiscard]] bool has_room(const WorkloadPlan& plan, double memory, CurveView own) const {
    if (plans.front()->demand->gpu_name != plan.demand->gpu_name || memory > free_memory) return false;
    const auto clashes = std::ranges::count_if(own, [&](const Point& point) {
      const auto other = load.find(point.slot);
      return other != load.end() && other->second + point.value > 1;
    });
    return static_cast<std::size_t>(clashes) * 20 <= std::min(own.size(), load.size());
  }
};

bool is_sized(const WorkloadPlan& plan) {
  return gpu_of(plan).verdict != Verdict::TooLittleData && plan.demand->is_single && !plan.has_finished;
}

}  // namespace

void add_advice(WorkloadPlan& plan, const Context& context) {
  advise_reclaim(plan);
  advise_scale_up(plan);
  if (!is_sized(plan) || context.options->is_partial) return;
  if (const auto window = plan.off_peak;
      plan.kind == Kind::Serving && window && plan.service.queue_pct.value_or(0) <= 1) {
    advise_autoscale(plan);
    advise_batch(plan, *window);
  }
  if (plan.kind == Kind::Dev) advise_sharing_within(plan);
  if (plan.kind != Kind::Training) advise_mig(plan);
}

void add_sharing(std::span<WorkloadPlan> plans) {
  std::vector<Bin> bins;
  for (WorkloadPlan& plan : plans) {
    if (plan.kind != Kind::Dev || !is_sized(plan) || gpu_of(plan).allocated != 1.0) continue;
    const auto [size, need] = memory_of(plan);
    if (!size || !need) continue;
    Curve busy = curve_of(*plan.demand, Load);
    std::erase_if(busy, [](const Point& point) { return point.value < 0.01; });
    auto bin =
        std::ranges::find_if(bins, [&](const Bin& other) { return other.has_room(plan, *need, busy); });
    if (bin == bins.end()) bin = bins.insert(bin, {.free_memory = *size});
    bin->plans.push_back(&plan);
    bin->free_memory -= *need;
    for (const Point& point : busy) bin->load[point.slot] += point.value;
  }
  for (const Bin& bin : bins | std::views::filter([](const Bin& other) { return other.plans.size() > 1; })) {
    const auto count = static_cast<double>(bin.plans.size());
    const auto names = bin.plans | std::views::take(12) |
                       std::views::transform([](const WorkloadPlan* plan) { return plan->demand->name; });
    const Advice advice{
        .id = "time-slice",
        .summary = fmt::format("These {} fit on one GPU, by memory and since they are seldom busy together: "
                               "{}. Time-slicing does not keep their memory apart.",
                               count, fmt::join(names, ", ")),
        .settings = time_slicing_settings(count),
        .gpu_hours_per_month = (1 - (1 / count)) * hours_per_month};
    for (WorkloadPlan* plan : bin.plans) plan->advice.push_back(advice);
  }
}

}  // namespace gpusol::planning
