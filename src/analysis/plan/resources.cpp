#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

// A log of three days lacks a few minutes at its ends.
constexpr Slot min_slots = (3 * slots_per_day) - 6;
constexpr double over_share = 0.5, under_share = 0.9, server_share = 0.8, min_server_share = 0.6,
                 training_share = 0.9;
constexpr double max_queue_pct = 1;

// A cache must still take requests that are longer than any so far.
constexpr double min_cache_pct = 25;

// Sizes are sums of floats, and must not go up a grain for that.
double round_up(double size, double grain) {
  return std::round(std::max(1.0, std::ceil((size / grain) - 1e-6)) * grain * 1e6) / 1e6;
}

class Sizer {
 public:
  Sizer(WorkloadPlan& plan, ResourceId id, const Context& context)
      : plan_{&plan},
        id_{id},
        context_{&context},
        use_{use_of(*plan.demand, id, *context.options)},
        resource_{&plan.resources.at(id)},
        is_memory_{id == GpuMemoryResource || id == MemoryResource},
        is_serving_{plan.kind == Kind::Serving} {}

  void size() {
    Resource& r = *resource_;
    const CurveView used = use_.used;
    r = {.unit = use_.unit,
         .allocated = current_size(use_.allocated, plan_->has_finished),
         .mean = mean_of(used),
         .p50 = quantile_of(used, 0.5),
         .p95 = quantile_of(used, 0.95),
         .max = quantile_of(used, 1),
         .typical_peak = typical_peak(used)};
    // A sum counts a member for the share of the period in which it was there, which may hide its peak.
    if (id_ == MemoryResource && r.max) r.max = std::max(*r.max, plan_->demand->fullest_memory_gib);
    if (is_brief()) r.allocated = {};
    r.note = why_not_judged();
    if (!r.note.empty()) return;
    const double allocated = *r.allocated;
    const double need = need_of(used);
    const double target = round_up(need, grain(need));
    r.verdict = Verdict::Right;
    r.target = allocated;
    if (is_reserved()) {
      r.note = "A server takes this memory by design, and there is no figure for the use of its cache";
    } else if (is_short()) {
      r.verdict = Verdict::Under;
      r.steps = {std::max(target, round_up(allocated * 1.001, grain(need)))};
      r.target = r.steps.back();
    } else if (*r.p95 < over_share * allocated && target < allocated * 0.999) {
      cut_to(target, grain(need));
    } else {
      r.note = note_on_right_size();
    }
    backtest();
  }

 private:
  // Between the two nearest ranks. By rank alone, it would be the highest for any time under 20 days.
  [[nodiscard]] Reading typical_peak(CurveView used) const {
    Curve peaks = daily_peaks(used, context_->calendar);
    if (peaks.empty()) return {};
    std::ranges::sort(peaks, {}, &Point::value);
    const double rank = 0.95 * static_cast<double>(peaks.size() - 1);
    const auto below = static_cast<std::size_t>(rank);
    return std::lerp(peaks[below].value, peaks[std::min(below + 1, peaks.size() - 1)].value,
                     rank - std::floor(rank));
  }

  [[nodiscard]] double grain(double need) const {
    if (id_ == GpuResource) return gpu_grain(plan_->kind, *plan_->demand);
    return need >= 5 ? 1 : 0.1;
  }

  [[nodiscard]] double need_of(CurveView used) const {
    const Demand& demand = *plan_->demand;
    double need =
        std::max(is_cache() ? min_cache_pct : 0.5, is_serving_ ? *quantile_of(used, 0.95) / server_share : 0);
    if (is_memory_) {
      return std::max(headroom * std::max(*quantile_of(used, 1), all_like_fullest()), need);
    }
    need = std::max({need, headroom * *typical_peak(used), gpus_for_cpu()});
    if (id_ == GpuResource && must_stay_held()) {
      Curve held = curve_of(demand, HeldGpus);
      std::erase_if(held, [&](const Point& point) { return point.slot > used.back().slot; });
      need = std::max(need, quantile_of(held, 1).value_or(0));
    }
    return need;
  }

  // Each pod, or each node of a job, is given the same memory, so the fullest decides it.
  [[nodiscard]] double all_like_fullest() const {
    const Demand& demand = *plan_->demand;
    if (id_ != MemoryResource) return 0;
    return demand.fullest_memory_gib * (demand.scheduler.empty() ? 1 : plan_->member_count());
  }

  // A replica takes its cores with it, and those that stay do its work.
  [[nodiscard]] double gpus_for_cpu() const {
    const Resource& cpu = plan_->resources[CpuResource];
    if (id_ != GpuResource || must_stay_held() || !plan_->demand->has_replicas() ||
        cpu.verdict == Verdict::TooLittleData)
      return 0;
    return *resource_->allocated * std::min(1.0, *cpu.p95 / *cpu.allocated / server_share);
  }

  // Its figures are all diluted by the minutes in which it was not there.
  [[nodiscard]] bool is_brief() const { return plan_->has_finished && plan_->members.value_or(1) < 0.99; }

  // A server's replicas can go with what they hold. Several servers cannot.
  [[nodiscard]] bool must_stay_held() const { return !is_serving_ || !plan_->demand->is_single; }

  [[nodiscard]] std::string why_not_judged() const {
    if (use_.used.empty()) return "The source has no figure for its use";
    const Demand& demand = *plan_->demand;
    if (is_brief()) return "It did not run for a whole period of 5 minutes";
    if (const Slot gone = context_->demands->end() - demand.end;
        is_serving_ && demand.is_single && !demand.is_machine && gone > slots_per_day)
      return fmt::format("It was last seen {} before the end of the data", duration(gone * slot_length));
    if (resource_->allocated.value_or(0) <= 0) {
      if (id_ == NetworkResource) return "The speed of the link is not known. Give it with --network-limit";
      return id_ == StorageResource ? "No limit is known. Give one with --storage-limit"
                                    : "No allocation or size is known";
    }
    if (std::cmp_greater_equal(use_.used.size(), min_slots)) return {};
    if (plan_->has_finished) {
      const auto from = context_->options->from;
      return from && start_of(demand.first) <= *from + slot_length
                 ? "It may have begun before this time, and its peak with it. Go back further with --from"
                 : "";
    }
    return fmt::format("A workload that goes on needs 3 days of data, and this has {}",
                       span_words(static_cast<Slot>(use_.used.size())));
  }

  [[nodiscard]] bool is_cache() const { return use_.unit.starts_with('%'); }

  [[nodiscard]] bool is_reserved() const { return id_ == GpuMemoryResource && is_serving_ && !is_cache(); }

  [[nodiscard]] bool is_short() const {
    const Resource& r = *resource_;
    // The fullest may have had a larger limit than the others, or have been given more since.
    const double share = std::max(*r.max / *r.allocated, std::min(plan_->demand->fullest_memory_share,
                                                                  all_like_fullest() / *r.allocated));
    return is_memory_ ? share > under_share : is_serving_ && *r.p95 > under_share * *r.allocated;
  }

  void cut_to(double target, double step_grain) {
    Resource& r = *resource_;
    const Demand& demand = *plan_->demand;
    const bool is_of_gpu = id_ == GpuResource || id_ == GpuMemoryResource;
    if (context_->options->is_partial) {
      r.verdict = Verdict::TooLittleData;
      r.target = {};
      r.note =
          "It looks too large, but the source's answer was partial, and the peak may lie in what is missing";
    } else if (plan_->service.queue_pct.value_or(0) > max_queue_pct ||
               service_of(demand, demand.end - slots_per_day).queue_pct.value_or(0) > 0) {
      r.note = fmt::format(
          "No cut, since requests waited or were preempted for {} of the time. `gpusol report` says why",
          percent(plan_->service.queue_pct));
    } else if (is_cache() && plan_->resources[GpuResource].verdict == Verdict::Over) {
      r.note = "No cut, since fewer replicas will each need more of it";
    } else if (is_of_gpu && demand.shared_gpu_slots * slot_hours > 0.1 * plan_->gpu_hours) {
      r.note = "No cut, since it shares its GPUs, and its part is only an even split";
    } else {
      r.verdict = Verdict::Over;
      r.target = target;
      add_steps(r, step_grain);
      if (id_ == GpuResource && must_stay_held() &&
          plan_->max_held.value_or(0) > headroom * *r.typical_peak) {
        r.note =
            fmt::format("Up to {} were held at once, which sets the target. Reclaim or share before any cut",
                        rounded(plan_->max_held));
      }
      if (id_ == GpuResource && !must_stay_held() && !demand.has_server)
        r.note = "This takes its GPUs to be replicas that can go one by one";
      if (id_ == GpuResource && must_stay_held() && !demand.has(GpuMemory))
        r.note = "The source has no GPU memory. Before a cut, check that the idle GPUs hold none";
    }
  }

  [[nodiscard]] std::string note_on_right_size() const {
    const Resource& r = *resource_;
    const double share = *r.p95 / *r.allocated;
    if (id_ != GpuResource) return {};
    if (plan_->kind == Kind::Training && share < training_share) {
      return fmt::format(
          "Training aims at 90%, and this has {}. The cure is in `gpusol report`, not in fewer GPUs",
          percent(100 * share));
    }
    if (must_stay_held() && share < over_share && *r.allocated > 1)
      return "All were held at once. Reclaim or share before any cut";
    if (share < over_share && gpus_for_cpu() > *r.allocated - gpu_grain(plan_->kind, *plan_->demand) &&
        plan_->member_count() > 1)
      return "No cut, since fewer replicas would be short of CPU. Give each more cores first";
    if (is_serving_ && (share < min_server_share || share > server_share))
      return fmt::format("Its p95 is {} of the allocation, and a server aims at 60 to 80%",
                         percent(100 * share));
    return {};
  }

  void backtest() {
    const CurveView used = use_.used;
    if (used.size() < 3) return;
    const CurveView later = used.subspan(used.size() * 2 / 3);
    const double need = need_of(used.first(used.size() - later.size()));
    const double size = round_up(need, grain(need));
    resource_->backtest_size = size;
    const bool counts_held = id_ == GpuResource && must_stay_held();
    const auto over = std::ranges::count_if(later, [&](const Point& point) {
      return point.value > size ||
             (counts_held && plan_->demand->whole(HeldGpus, point.slot).value_or(0) > size * 1.001);
    });
    resource_->over_capacity_pct = 100.0 * static_cast<double>(over) / static_cast<double>(later.size());
  }

  WorkloadPlan* plan_;
  ResourceId id_;
  const Context* context_;
  Use use_;
  Resource* resource_;
  bool is_memory_, is_serving_;
};

}  // namespace

Reading current_size(CurveView sizes, bool has_finished) {
  if (sizes.empty()) return {};
  const CurveView day = has_finished ? sizes : since(sizes, sizes.back().slot - slots_per_day);
  // A slot in which pods come and go has a size that never was, and so may the last.
  auto runs = day | std::views::chunk_by([](const Point& left, const Point& right) {
                return std::abs(left.value - right.value) < 0.005 * left.value;
              });
  std::vector<double> steady;
  for (const auto run : runs) {
    if (run.size() >= 3 && (steady.empty() || steady.back() != run.front().value))
      steady.push_back(run.front().value);
  }
  if (steady.empty()) return quantile_of(day, 1);
  return steady.size() <= 2 && !has_finished && std::ranges::is_sorted(steady, std::greater{})
             ? steady.back()
             : std::ranges::max(steady);
}

double gpu_grain(Kind kind, const Demand& demand) {
  return kind == Kind::Serving && demand.is_single ? demand.replica_gpus : 1;
}

void add_steps(Resource& resource, double grain) {
  const double target = *resource.target;
  double size = *resource.allocated;
  while (size > target * 1.0001) {
    double next = std::max(target, round_up(0.8 * size, grain));
    if (next > size * 0.9999) {
      next = size > grain * 1.0001 ? std::max(target, round_up(size - grain, grain)) : target;
      resource.larger_steps.push_back(next);
    }
    resource.steps.push_back(size = next);
  }
}

Use use_of(const Demand& demand, ResourceId resource, const PlanOptions& options) {
  const auto limit = [&](Channel channel) {
    return demand.unknown_limits[channel] ? Curve{} : curve_of(demand, channel);
  };
  const auto stated = [&](Reading each) {
    if (!each) return Curve{};
    return curve_of(demand, [&](Slot slot) { return each.times(demand.whole(Nodes, slot).value_or(NAN)); });
  };
  switch (resource) {
    case GpuResource: return {"GPUs", curve_of(demand, Load), curve_of(demand, Gpus)};
    case GpuMemoryResource:
      if (Curve cache = demand.is_single ? mean_curve(demand, Cache, CacheServers) : Curve{}; !cache.empty())
        return {"% of KV cache", cache, {{cache.back().slot, 100}}};
      return {"GiB", curve_of(demand, GpuMemory), limit(GpuMemorySize)};
    case CpuResource: return {"cores", curve_of(demand, Cpu), limit(CpuLimit)};
    case MemoryResource: return {"GiB", curve_of(demand, Memory), limit(MemoryLimit)};
    case NetworkResource:
      return {"MB/s", curve_of(demand, Network),
              options.network_limit ? stated(options.network_limit) : limit(NetworkLimit)};
    default: return {"MB/s", curve_of(demand, Storage), stated(options.storage_limit)};
  }
}

Service service_of(const Demand& demand, Slot from) {
  if (!demand.has_server) return {};
  const Curve queues = curve_of(demand, [&](Slot slot) {
    const Reading servers = demand.at(Queues, slot);
    return servers.value_or(0) > 0 ? Reading{100} : servers;
  });
  return {mean_of(since(curve_of(demand, Tokens), from)),
          mean_of(since(mean_curve(demand, FirstToken, FirstTokenServers), from)),
          mean_of(since(mean_curve(demand, PerToken, PerTokenServers), from)), mean_of(since(queues, from))};
}

void size_resources(WorkloadPlan& plan, const Context& context) {
  // The CPU can hold back a cut of GPUs, and that one a cut of their cache.
  for (const ResourceId id :
       {CpuResource, GpuResource, GpuMemoryResource, MemoryResource, NetworkResource, StorageResource})
    Sizer{plan, id, context}.size();
}

}  // namespace gpusol::planning
