#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/scheduler_settings.hpp"
#include "analysis/plan/words.hpp"

// Advice for workloads that need only a part of a GPU.
namespace gpusol::planning {
namespace {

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
  if (!has_sevenths || plan.resources[GpuResource].allocated != 1.0) return;
  const auto [size, need] = memory_of(plan);
  if (!size || !need) return;
  for (const auto& [sevenths, eighths] : {std::pair{1, 1}, {2, 2}, {3, 4}, {4, 4}}) {
    if (headroom * plan.forecast.cautious_peak > sevenths / 7.0 || *need > *size * eighths / 8) continue;
    const std::string list = "nvidia-smi mig -lgip";
    add_saving(
        plan,
        {.id = "mig",
         .title = fmt::format("Move {} to a MIG slice", plan.demand->called()),
         .summary = fmt::format("It fits a {}g MIG slice, which has {}/7 of the GPU's multiprocessors and "
                                "about {} GiB. Each kernel will take longer there.",
                                sevenths, sevenths, fixed(*size * eighths / 8, 0)),
         .steps = {{fmt::format("Look up the name of the {}g profile.", sevenths), list},
                   {"Run a copy on such a slice, and move the workload only if that is fast enough."}},
         .settings = list},
        std::max(sevenths / 7.0, eighths / 8.0));
    return;
  }
}

Advice time_slice_advice(std::string title, std::string_view reason, double sharers) {
  const std::string settings = time_slicing_settings(sharers);
  return {.id = "time-slice",
          .title = std::move(title),
          .summary = fmt::format("{} Time-slicing does not keep their memory apart.", reason),
          .steps = {{"Give NVIDIA's device plugin this configuration on the node that is to be shared.",
                     settings},
                    {"Start the sessions again on that node."}},
          .settings = settings};
}

void advise_sharing_within(WorkloadPlan& plan) {
  const double held = plan.max_held.value_or(0);
  if (held < 2) return;
  const auto [size, need] = memory_of(plan);
  if (!size || !need) return;
  // What one GPU holds cannot be split over two.
  const double on_each = std::max(1.0, std::floor(*size / (headroom * plan.demand->fullest_gpu_gib)));
  const double gpus = std::ceil(std::max({held / on_each, headroom * plan.forecast.cautious_peak, 1.0}));
  if (gpus > held - 1) return;
  add_saving(
      plan,
      time_slice_advice(fmt::format("Let the sessions of {} share GPUs", plan.demand->called()),
                        fmt::format("The work that held up to {} would fit on {}, by memory and by load.",
                                    amount_words(held, "GPUs"), gpus),
                        std::ceil(held / gpus)),
      gpus);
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

// Looking further would take long in a large fleet, and seldom find room.
constexpr std::size_t max_open_bins = 16;

void advise_sharing(const Bin& bin) {
  if (bin.plans.size() < 2) return;
  const auto count = static_cast<double>(bin.plans.size());
  const auto names = bin.plans | std::views::take(12) |
                     std::views::transform([](const WorkloadPlan* plan) { return plan->demand->name; }) |
                     std::ranges::to<std::vector>();
  const std::string reason =
      fmt::format("These {} workloads fit on one GPU by their memory, and are seldom busy together: {}.",
                  count, listed(names));
  for (WorkloadPlan* plan : bin.plans) {
    add_saving(*plan,
               time_slice_advice(fmt::format("Let {} share a GPU", plan->demand->called()), reason, count),
               1 / count);
  }
}

}  // namespace

void add_slicing(WorkloadPlan& plan) {
  if (plan.kind == Kind::Dev) advise_sharing_within(plan);
  if (plan.kind != Kind::Training) advise_mig(plan);
}

void add_sharing(std::span<WorkloadPlan> plans) {
  std::vector<Bin> bins;
  for (WorkloadPlan& plan : plans) {
    const Resource& gpu = plan.resources[GpuResource];
    if (plan.kind != Kind::Dev || !plan.can_be_cut() || !plan.demand->is_single || gpu.allocated != 1.0 ||
        gpu.target != 1.0)
      continue;
    const auto [size, need] = memory_of(plan);
    if (!size || !need) continue;
    Curve busy = curve_of(*plan.demand, Load);
    std::erase_if(busy, [](const Point& point) { return point.value < 0.01; });
    auto bin =
        std::ranges::find_if(bins, [&](const Bin& other) { return other.has_room(plan, *need, busy); });
    if (bin == bins.end()) {
      if (bins.size() == max_open_bins) {
        advise_sharing(bins.front());
        bins.erase(bins.begin());
      }
      bin = bins.insert(bins.end(), {.free_memory = *size});
    }
    bin->plans.push_back(&plan);
    bin->free_memory -= *need;
    for (const Point& point : busy) bin->load[point.slot] += point.value;
  }
  std::ranges::for_each(bins, advise_sharing);
}

}  // namespace gpusol::planning
