#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/resizing.hpp"
#include "analysis/plan/rules.hpp"
#include "analysis/plan/scheduler_settings.hpp"
#include "analysis/plan/words.hpp"

// What to do about a workload, and what each action saves beyond those before it.
namespace gpusol::planning {
namespace {

/// Its mean number of GPUs on the last day, with none above that size.
Reading mean_gpus(const WorkloadPlan& plan, Reading most) {
  if (!most) return {};
  const Curve gpus = curve_of(*plan.demand, Gpus);
  Curve day{std::from_range, last_day_of(gpus)};
  for (Point& point : day) point.value = std::min(point.value, *most);
  return mean_of(day);
}

void advise_size(WorkloadPlan& plan) {
  const Resource& gpu = plan.resources[GpuResource];
  if (auto raise = raise_advice(plan)) {
    if (gpu.verdict == Verdict::Under && plan.gpus_after_advice) {
      raise->saving = plan.priced((gpu.allocated - gpu.target).times(hours_per_month));
      plan.gpus_after_advice = plan.gpus_after_advice + gpu.target - gpu.allocated;
    }
    add_saving(plan, std::move(*raise), {});
  }
  if (auto cut = cut_advice(plan))
    add_saving(plan, std::move(*cut), gpu.verdict == Verdict::Over ? mean_gpus(plan, gpu.target) : Reading{});
}

std::vector<IdleOwner> idle_owners(const Demand& demand) {
  std::vector<IdleOwner> owners{demand.idle_hours.begin(), demand.idle_hours.end()};
  std::ranges::stable_sort(owners, std::greater{}, &IdleOwner::second);
  return owners;
}

void advise_ending_idle_sessions(WorkloadPlan& plan, Reading gpus_now) {
  const Demand& demand = *plan.demand;
  const double hours = std::ranges::fold_left(demand.idle_hours | std::views::values, 0.0, std::plus{});
  if (const auto taken = std::ranges::find(plan.advice, "reclaim", &Advice::id); taken != plan.advice.end()) {
    taken->owners = idle_owners(demand);
    return;
  }
  // A server waits for requests by design, unless it hardly ever has any.
  const bool is_serving = plan.kind == Kind::Serving;
  if (hours == 0 || hours < (is_serving ? 0.9 : 0.02) * plan.gpu_hours) return;
  Advice advice{.id = "reclaim",
                .title = fmt::format("Free the idle GPUs of {}", demand.called()),
                .owners = idle_owners(demand)};
  const auto named = advice.owners | std::views::take(4) | std::views::transform([](const IdleOwner& owner) {
                       return fmt::format("{} ({})", owner.first, amount_words(owner.second, "GPU-hours"));
                     }) |
                     std::ranges::to<std::vector>();
  advice.summary = fmt::format("For {}, GPUs were held without any work, for up to {} at a time.",
                               amount_words(hours, "GPU-hours"), span_words(demand.longest_idle));
  advice.steps = {
      {fmt::format("Ask those who hold the idle GPUs to let them go. The most idle time is that of {}.",
                   listed(named))},
      {"End sessions that have been idle for 30 minutes, or give them a time limit."}};
  const bool is_sure = !is_serving && plan.can_be_cut();
  add_saving(plan, std::move(advice), is_sure ? gpus_now - (hours / plan.covered_hours) : Reading{});
  // It is the one to do first, since it takes nothing from those who work.
  std::ranges::rotate(plan.advice, plan.advice.end() - 1);
}

void advise_autoscale(WorkloadPlan& plan, CurveView load, const Context& context) {
  const Demand& demand = *plan.demand;
  const Resource& gpu = plan.resources[GpuResource];
  const double grain = demand.replica_gpus;
  // A rule on the GPUs' activity would not see a full cache, or a replica that is short of CPU.
  const Resource& cpu = plan.resources[CpuResource];
  if (demand.cache_led_slots * slot_hours > 0.01 * plan.gpu_hours || plan.forecast.peak.value <= 0 ||
      cpu.max.value_or(0) / cpu.allocated.value_or(INFINITY) > headroom * *gpu.max / *gpu.allocated)
    return;
  Curve replicas{std::from_range, load};
  for (Point& point : replicas) point.value /= grain;
  const Autoscaler rule =
      fit_autoscaler(replicas,
                     {plan.forecast.likely_peak / plan.forecast.present_peak,
                      plan.forecast.cautious_peak / plan.forecast.peak.value},
                     {.min_replicas = min_replicas(plan),
                      .max_replicas = std::ceil(std::max(*gpu.target, *gpu.allocated) / grain)},
                     context.calendar);
  if (rule.mean_replicas * grain > (1 - min_gain) * plan.gpus_after_advice.value_or(0)) return;
  const std::string settings = autoscaler_settings(plan, rule);
  Advice advice{.id = "autoscale",
                .title = fmt::format("Scale {} with its load, from {} to {}", demand.called(),
                                     rule.min_replicas, amount_words(rule.max_replicas, "replicas")),
                .summary = fmt::format("It would need {} replicas on average, where a fixed size needs {}. "
                                       "That allows 10 minutes for a replica to start.",
                                       fixed(rule.mean_replicas, 1), std::ceil(*gpu.target / grain)),
                .settings = settings,
                .replicas = rule.replicas_by_hour};
  if (gpu.verdict == Verdict::Over) advice.steps.emplace_back("First finish the steps that cut its GPUs.");
  advice.steps.emplace_back(
      settings.empty()
          ? "Have an autoscaler keep the load of each replica at 75%, and wait 30 minutes before it "
            "removes one."
          : "Put the address of your Prometheus into this rule for KEDA, and apply it.",
      settings);
  add_saving(plan, std::move(advice), rule.mean_replicas * grain);
}

// It saves nothing by itself, and would take the same hours as autoscaling.
void advise_batch(WorkloadPlan& plan, CurveView load, const OffPeak& window, const Context& context) {
  const Resource& gpu = plan.resources[GpuResource];
  const double size = std::min(*gpu.allocated, *gpu.target);
  const double grain = plan.demand->replica_gpus;
  const std::size_t hours = (window.end_hour - window.start_hour + 24) % 24;
  double peak = 0;
  for (const Point& point : load) {
    if ((context.calendar.hour_of_week(point.slot) + 24 - window.start_hour) % 24 < hours)
      peak = std::max(peak, point.value);
  }
  const double growth = plan.forecast.cautious_peak / plan.forecast.peak.value;
  const double free =
      size - (grain * std::max(min_replicas(plan), std::ceil(headroom * growth * peak / grain)));
  if (free < 1) return;
  const bool is_alternative = std::ranges::contains(plan.advice, "autoscale", &Advice::id);
  add_saving(
      plan,
      {.id = "batch-off-peak",
       .title =
           fmt::format("Run batch work on the GPUs of {} {}", plan.demand->called(), window_words(window)),
       .summary = fmt::format("In those hours it can spare {} of its {} GPUs, or {} a day.{}", free, size,
                              amount_words(free * static_cast<double>(hours), "GPU-hours"),
                              is_alternative ? " Autoscaling would save the same hours, so choose one." : ""),
       .steps = {{fmt::format("At {:02}:00, scale it to {}, and start batch jobs that can be preempted.",
                              window.start_hour, amount_words(size - free, "GPUs"))},
                 {fmt::format("Scale it back to {} before {:02}:00.", amount_words(size, "GPUs"),
                              window.end_hour)}}},
      {});
}

}  // namespace

void add_saving(WorkloadPlan& plan, Advice advice, Reading gpus_after) {
  if (gpus_after && plan.gpus_after_advice) {
    const double left = std::clamp(*gpus_after, 0.0, *plan.gpus_after_advice);
    advice.saving = plan.priced((*plan.gpus_after_advice - left) * hours_per_month);
    plan.gpus_after_advice = left;
  }
  advice.subject = plan.demand;
  plan.advice.push_back(std::move(advice));
}

void add_advice(WorkloadPlan& plan, CurveView load, const Context& context) {
  const Resource& gpu = plan.resources[GpuResource];
  const Reading gpus_now = plan.is_running ? mean_gpus(plan, gpu.allocated) : Reading{};
  plan.gpus_after_advice = gpus_now;
  advise_size(plan);
  advise_ending_idle_sessions(plan, gpus_now);
  if (!plan.can_be_cut() || !plan.demand->is_single || plan.reclaimed_gpus > 0) return;
  if (plan.kind == Kind::Serving && context.span.is_dated) {
    advise_autoscale(plan, load, context);
    if (const auto window = plan.off_peak) advise_batch(plan, load, *window, context);
  }
  add_slicing(plan);
}

}  // namespace gpusol::planning
