#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/sold_sizes.hpp"
#include "analysis/plan/words.hpp"
#include "model/figures.hpp"

// The verdict and the target of each resource.
namespace gpusol::planning {
namespace {

constexpr double over_share = 0.5, server_share = 0.8, min_server_share = 0.6, training_share = 0.9;

// A cache must still take requests that are longer than any so far.
constexpr double min_cache_pct = 25;

// Other hardware is worth a move only if it is this much smaller.
constexpr double worthwhile_share = 0.8;

// Between the two nearest ranks. By rank alone, it would be the highest for any time under 20 days.
Reading typical_peak(CurveView used, const Calendar& calendar) {
  Curve peaks = daily_peaks(used, calendar);
  if (peaks.empty()) return {};
  std::ranges::sort(peaks, {}, &Point::value);
  const double rank = 0.95 * static_cast<double>(peaks.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  return std::lerp(peaks[below].value, peaks[std::min(below + 1, peaks.size() - 1)].value,
                   rank - std::floor(rank));
}

class Sizer {
 public:
  Sizer(WorkloadPlan& plan, ResourceId id, const Context& context)
      : plan_{&plan},
        demand_{plan.demand},
        id_{id},
        context_{&context},
        use_{use_of(*plan.demand, id, *context.options)},
        resource_{&plan.resources.at(id)},
        is_memory_{id == GpuMemoryResource || id == MemoryResource},
        is_serving_{plan.kind == Kind::Serving} {}

  void size() {
    Resource& r = *resource_;
    measure();
    r.note = why_not_judged();
    if (!r.note.empty()) return;
    const double allocated = *r.allocated;
    r.verdict = Verdict::Right;
    r.target = allocated;
    const double target = size_for(forecast_.cautious_peak);
    if (is_reserved()) {
      r.note =
          "A server takes nearly all the memory for its cache on purpose, and the source does not say how "
          "much of its cache is in use";
    } else if (const double kept = allocated - gpus_to_reclaim(); kept < allocated) {
      reclaim(std::max(0.0, kept), target);
    } else if (std::string reason = why_short(); !reason.empty()) {
      raise(std::move(reason));
    } else if (looks_large() && target < allocated * (sold_sizes().empty() ? 0.999 : worthwhile_share)) {
      cut_to(target);
    } else if (id_ == GpuResource) {
      r.note = note_on_right_size();
    }
    backtest();
  }

 private:
  void measure() {
    Resource& r = *resource_;
    const CurveView used = use_.used;
    r = {.unit = use_.unit,
         .allocated = current_size(use_.allocated, plan_->has_finished),
         .mean = use_.mean.or_else(mean_of(used)),
         .p50 = quantile_of(used, 0.5),
         .p95 = quantile_of(used, 0.95),
         .max = quantile_of(used, 1),
         .typical_peak = typical_peak(used, context_->calendar)};
    // A sum counts a member for the share of the period in which it was there, which may hide its peak.
    if (id_ == MemoryResource && r.max) r.max = std::max(*r.max, demand_->fullest_memory_gib);
    if (is_brief()) r.allocated = {};
    if (used.empty()) return;
    forecast_ = plan_->has_finished ? peak_of(used) : forecast_of(used, is_serving_);
    if (id_ == GpuResource) plan_->forecast = forecast_;
  }

  [[nodiscard]] std::string why_not_judged() const {
    if (use_.used.empty()) return "The source has no figure for its use";
    if (is_brief()) return "It did not run for a whole period of 5 minutes";
    if (const Slot gone = context_->span.end - demand_->end;
        is_serving_ && demand_->is_single && !demand_->is_machine && gone > slots_per_day)
      return fmt::format("It was last seen {} before the end of the data", span_words(gone));
    if (resource_->allocated.value_or(0) <= 0) {
      if (id_ == NetworkResource) return "The speed of the link is not known. Give it with --network-limit";
      return id_ == StorageResource ? "The limit of the storage is not known. Give it with --storage-limit"
                                    : "The source does not say how much is allocated";
    }
    if (std::cmp_greater_equal(use_.used.size(), min_slots)) return {};
    if (plan_->has_finished) {
      // The source itself may go back less far than was asked.
      return context_->options->from && demand_->first <= context_->span.first + 1
                 ? "It may have begun before the data, and had its peak then. Go back further, as `gpusol "
                   "plan --from` does"
                 : "";
    }
    return fmt::format("A workload that is still running is judged after 3 days, and this one has {} of data",
                       span_words(static_cast<Slot>(use_.used.size())));
  }

  // Its figures are all diluted by the minutes in which it was not there.
  [[nodiscard]] bool is_brief() const { return plan_->has_finished && plan_->members.value_or(1) < 0.99; }

  [[nodiscard]] bool is_cache() const { return use_.unit.starts_with('%'); }

  [[nodiscard]] bool is_reserved() const { return id_ == GpuMemoryResource && is_serving_ && !is_cache(); }

  // A server's replicas can go with what they hold. Several servers cannot.
  [[nodiscard]] bool must_stay_held() const { return !is_serving_ || !demand_->is_single; }

  [[nodiscard]] bool looks_large() const {
    return *resource_->p95 < over_share * *resource_->allocated ||
           (id_ == GpuResource && plan_->unused.count > 0);
  }

  /// Empty where a scheduler grants any amount.
  [[nodiscard]] std::span<const double> sold_sizes() const {
    if (id_ == GpuMemoryResource && !is_cache()) return gpu_memory_sizes;
    if (id_ == NetworkResource) return link_sizes;
    if ((id_ == CpuResource || id_ == MemoryResource) && demand_->is_machine) return machine_sizes;
    return {};
  }

  /// The GPUs or nodes that each have one of the sold sizes.
  [[nodiscard]] double part_count() const {
    const Reading count = id_ == GpuMemoryResource
                              ? plan_->resources[GpuResource].allocated
                              : current_size(curve_of(*demand_, Nodes), plan_->has_finished);
    return std::max(1.0, std::round(count.value_or(1)));
  }

  [[nodiscard]] double grain(double need) const {
    if (id_ == GpuResource) return gpu_grain(plan_->kind, *demand_);
    // Slurm grants whole cores, and as many on each node.
    if (id_ == CpuResource && demand_->scheduler == "slurm") return plan_->member_count();
    return need >= 5 ? 1 : 0.1;
  }

  /// What keeps the headroom above that peak.
  [[nodiscard]] double need_for(double peak) const {
    const double growth = forecast_.peak.value > 0 ? peak / forecast_.peak.value : 1;
    return std::max({is_cache() ? min_cache_pct : 0.5, is_serving_ ? *resource_->p95 / server_share : 0,
                     headroom * std::max(peak, growth * all_like_fullest()), min_gpus()});
  }

  /// The smallest size for that peak that can be had.
  [[nodiscard]] double size_for(double peak) const {
    const double need = need_for(peak);
    if (sold_sizes().empty()) return round_up(need, grain(need));
    const double parts = part_count();
    return parts *
           sold_size(sold_sizes(), need / parts / (id_ == GpuMemoryResource ? usable_gpu_memory_share : 1));
  }

  // Each pod, node or GPU has the same memory, so the fullest decides it.
  [[nodiscard]] double all_like_fullest() const {
    if (id_ == GpuMemoryResource && !is_cache()) return demand_->fullest_gpu_gib * part_count();
    if (id_ != MemoryResource) return 0;
    return demand_->fullest_memory_gib * (demand_->scheduler.empty() ? 1 : plan_->member_count());
  }

  /// What it keeps at any load.
  [[nodiscard]] double min_gpus() const {
    if (id_ != GpuResource) return 0;
    if (must_stay_held()) return plan_->max_held.value_or(0);
    return std::max(min_replicas(*plan_) * demand_->replica_gpus, gpus_for_cpu());
  }

  // A replica takes its cores with it, and those that stay do its work.
  [[nodiscard]] double gpus_for_cpu() const {
    const Resource& cpu = plan_->resources[CpuResource];
    if (must_stay_held() || !demand_->has_replicas() || !cpu.max || cpu.allocated.value_or(0) <= 0) return 0;
    const double cores = std::max(*cpu.p95 / server_share, headroom * *cpu.max);
    return *resource_->allocated * std::min(1.0, cores / *cpu.allocated);
  }

  // A job cannot spread onto GPUs that it never used, so they are no headroom. A server's idle replicas are,
  // and they go by the steps of any cut.
  [[nodiscard]] double gpus_to_reclaim() const {
    const UnusedGpus& unused = plan_->unused;
    if (id_ != GpuResource) return 0;
    if (must_stay_held() || unused.count >= *resource_->allocated) return unused.count;
    return demand_->replica_gpus > 1 ? unused.in_each_member * plan_->member_count() : 0;
  }

  void reclaim(double kept, double target) {
    Resource& r = *resource_;
    if (refuses_cut()) return;
    plan_->reclaimed_gpus = *r.allocated - kept;
    Resource rest{.allocated = kept, .target = must_stay_held() ? std::min(kept, target) : kept};
    add_steps(rest, 1);
    r.verdict = Verdict::Over;
    r.target = rest.target;
    r.steps = {kept};
    if (kept < 0.8 * *r.allocated) r.larger_steps = {kept};
    r.steps.append_range(rest.steps);
    r.larger_steps.append_range(rest.larger_steps);
    r.note = kept == 0 ? "It never used its GPUs"
                       : fmt::format("It never used {} of its GPUs", size_words(plan_->reclaimed_gpus));
  }

  /// Empty unless the resource is too small.
  [[nodiscard]] std::string why_short() const {
    const Resource& r = *resource_;
    const double limit = full_share * *r.allocated;
    if (is_memory_) {
      // The fullest may have had a larger limit than the others, or have been given more since.
      const double fullest = id_ == MemoryResource
                                 ? std::min(demand_->fullest_memory_share * *r.allocated, all_like_fullest())
                                 : 0;
      return std::max(*r.max, fullest) > limit ? "Under 10% of it was left at its peak" : "";
    }
    if ((is_serving_ || id_ == NetworkResource) && *r.p95 > limit)
      return "It was over 90% full for more than 5% of the time";
    if (!is_serving_ || id_ != GpuResource) return {};
    if (const Slot full = most_slots_above(use_.used, limit); full >= full_slots)
      return fmt::format("It was over 90% full for {} within one day", span_words(full));
    if (forecast_.likely_peak <= std::max(limit, 1.05 * *r.max)) return {};
    return fmt::format("By its growth and its busiest days, its load may reach {} within a month",
                       amount_words(forecast_.likely_peak, r.unit));
  }

  void raise(std::string reason) {
    Resource& r = *resource_;
    const double need = std::max(need_for(forecast_.likely_peak), *r.allocated * 1.001);
    const double parts = sold_sizes().empty() ? 0 : part_count();
    // A GPU reports a little less memory than it is sold with.
    r.target = parts == 0 ? round_up(need, grain(need))
                          : parts * sold_size(sold_sizes(), std::max(need, 1.08 * *r.allocated) / parts);
    r.verdict = Verdict::Under;
    r.steps = {*r.target};
    r.note = std::move(reason);
  }

  /// What the load does not show, and a cut would hurt.
  [[nodiscard]] std::string why_needed() const {
    if (plan_->has_queued) {
      return fmt::format("requests waited or were preempted for {} of the time. `gpusol report` says why",
                         percent(plan_->service.queue_pct));
    }
    if (id_ == GpuMemoryResource && plan_->resources[GpuResource].verdict == Verdict::Over)
      return "its GPUs are cut first, and those that stay may each need more memory";
    if ((id_ == GpuResource || id_ == GpuMemoryResource) && demand_->shares_gpus())
      return "it shares its GPUs, and the data does not show its own part of their load";
    if (id_ != NetworkResource) return {};
    if (demand_->uses_rdma)
      return "it uses RDMA, whose bursts can fill a port although the mean of all ports is low";
    if (!demand_->knows_rdma && !is_serving_ && part_count() > 1)
      return "it runs on several nodes, and the source does not show its RDMA traffic";
    return {};
  }

  /// If so, it sets the verdict and says why.
  bool refuses_cut() {
    Resource& r = *resource_;
    if (const std::string reason = why_needed(); !reason.empty()) {
      r.note = "No cut is advised, since " + reason;
      return true;
    }
    if (plan_->why_no_cut.empty()) return false;
    r.verdict = Verdict::TooLittleData;
    r.target = {};
    r.note = "It looks too large, but " + plan_->why_no_cut;
    return true;
  }

  void cut_to(double target) {
    Resource& r = *resource_;
    if (refuses_cut()) return;
    r.verdict = Verdict::Over;
    r.target = target;
    if (sold_sizes().empty()) {
      add_steps(r, grain(target));
    } else {
      r.steps = r.larger_steps = {target};
    }
    if (id_ == GpuResource) r.note = note_on_cut();
    if (id_ == GpuMemoryResource && !is_cache()) {
      r.note = fmt::format("It would fit GPUs of {} GiB. Those may be slower, so measure a run on one first",
                           size_words(target / part_count()));
    }
  }

  [[nodiscard]] std::string note_on_cut() const {
    if (!must_stay_held())
      return demand_->has_server ? ""
                                 : "This assumes that each replica can be removed while the others serve";
    if (!demand_->has(GpuMemory))
      return "The source does not show GPU memory. Before a cut, check that the idle GPUs hold none";
    if (plan_->max_held.value_or(0) <= headroom * forecast_.cautious_peak) return {};
    return fmt::format("It held up to {} at once, which sets the target. To go lower, reclaim or share them",
                       amount_words(plan_->max_held, "GPUs"));
  }

  /// Why a load that is mostly low still needs all the GPUs.
  [[nodiscard]] std::string note_on_low_load() const {
    const Resource& r = *resource_;
    const double grain = gpu_grain(plan_->kind, *demand_);
    const double fewer = *r.allocated - grain;
    if (fewer < 0.01) return {};
    if (must_stay_held() && min_gpus() > fewer)
      return "It held all its GPUs at once. To need fewer, reclaim or share them";
    if (gpus_for_cpu() > fewer)
      return "No cut is advised, since fewer replicas would be short of CPU. Give each more cores first";
    if (min_gpus() > fewer) return "It keeps two replicas, so that it goes on serving when one fails";
    if (headroom * *r.max > fewer) {
      return fmt::format("No cut is advised, since its load reached {}{}", amount_words(r.max, r.unit),
                         context_->span.is_dated
                             ? " on " + date_words(start_of(forecast_.peak.slot), *context_->options)
                             : "");
    }
    return forecast_.has_jumped
               ? "No cut is advised, since its load has jumped in the last day. Plan again in a week"
               : "No cut is advised, since growth or another busy day could undo one within a month";
  }

  [[nodiscard]] std::string note_on_right_size() const {
    const Resource& r = *resource_;
    const double share = *r.p95 / *r.allocated;
    if (plan_->kind == Kind::Training && share < training_share) {
      return fmt::format(
          "Training should keep its GPUs 90% loaded, and this reaches {}. Fewer GPUs would only make it "
          "slower. "
          "`gpusol report` says what holds it back",
          percent(100 * share));
    }
    if (share < over_share) return note_on_low_load();
    if (is_serving_ && (share < min_server_share || share > server_share)) {
      return fmt::format(
          "For 95% of the time its load is at most {} of its GPUs. For a server, that figure should be 60 to "
          "80%",
          percent(100 * share));
    }
    return {};
  }

  // Plays the target against all the data.
  void backtest() {
    Resource& r = *resource_;
    if (!r.target || use_.used.size() < 3) return;
    const bool reclaims = id_ == GpuResource && plan_->reclaimed_gpus > 0;
    const bool counts_held = id_ == GpuResource && must_stay_held() && !reclaims;
    // What unused GPUs showed at the start, or in a blip, was no work.
    const CurveView used = reclaims ? since(use_.used, demand_->first + start_up_slots) : use_.used;
    const double size = (*r.target * 1.001) + (reclaims ? 0.03 * plan_->reclaimed_gpus : 0);
    const auto over = std::ranges::count_if(used, [&](const Point& point) {
      return point.value > size || (counts_held && demand_->whole(HeldGpus, point.slot).value_or(0) > size);
    });
    r.backtest_size = r.target;
    r.over_capacity_pct =
        used.empty() ? 0 : 100.0 * static_cast<double>(over) / static_cast<double>(used.size());
  }

  WorkloadPlan* plan_;
  const Demand* demand_;
  ResourceId id_;
  const Context* context_;
  Use use_;
  Forecast forecast_;
  Resource* resource_;
  bool is_memory_, is_serving_;
};

}  // namespace

double min_replicas(const WorkloadPlan& plan) {
  return plan.resources[GpuResource].allocated.value_or(0) > 1.5 * plan.demand->replica_gpus ? 2 : 1;
}

void size_resources(WorkloadPlan& plan, const Context& context) {
  // The CPU can hold back a cut of GPUs, and that one a cut of their memory.
  for (const ResourceId id :
       {CpuResource, GpuResource, GpuMemoryResource, MemoryResource, NetworkResource, StorageResource})
    Sizer{plan, id, context}.size();
}

}  // namespace gpusol::planning
