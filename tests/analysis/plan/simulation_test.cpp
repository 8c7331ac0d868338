#include <cstdlib>
#include <deque>
#include <random>
#include <sstream>

#include "analysis/plan/rules.hpp"
#include "support/demand.hpp"

// Services whose true load is known get a plan from their history, follow it, and live through the next
// month. GPUSOL_SIMULATED_SERVICES=2000 gives the figures of docs/plan.md.
namespace gpusol::made_up {
namespace {

using planning::Slot, planning::slots_per_day;

constexpr Slot first_slot = time_at(-10 * hour).time_since_epoch() / planning::slot_length;
// No rule was tuned on these seeds. After tuning one, measure on new seeds.
constexpr std::uint32_t first_seed = 2'000'000;
constexpr int past_days = 35, next_days = 30;
constexpr Slot plan_slot = past_days * slots_per_day, end_slot = plan_slot + (next_days * slots_per_day);

/// The same on every standard library, which those of <random> are not.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_{seed} {}
  double between(double low, double high) {
    return low + ((high - low) * static_cast<double>(engine_()) / 0x1p32);
  }
  bool chance(double share) { return between(0, 1) < share; }
  double noise(double deviation) { return deviation * (between(-1, 1) + between(-1, 1) + between(-1, 1)); }

 private:
  std::mt19937 engine_;
};

struct Service {
  std::vector<double> load;  ///< In GPUs, for each five minutes of the past and the next month.
  double replica_gpus = 1, gpus = 0;
};

/// A launch multiplies the load for good, at once or over up to three days.
void launch(Service& service, Dice& dice, double from_day, double to_day) {
  const double start = dice.between(from_day, to_day) * slots_per_day;
  const double length = dice.chance(0.5) ? 1 : dice.between(0.1, 3) * slots_per_day;
  const double gain = dice.between(0.3, 2);
  for (Slot slot = 0; slot < end_slot; ++slot)
    service.load[slot] *= 1 + (gain * std::clamp((static_cast<double>(slot) - start) / length, 0.0, 1.0));
}

Service service_of(std::uint32_t seed, bool launches_next_month) {
  Dice dice{seed};
  const double size = std::exp(dice.between(std::log(1.5), std::log(40)));
  const double night = dice.between(0.1, 0.9);
  const double peak_hour = dice.between(0, 24);
  const double weekend = dice.chance(0.7) ? dice.between(0.4, 1.2) : 1;
  const double month_end = dice.chance(0.25) ? dice.between(1.3, 3) : 1;
  const auto month_end_day = static_cast<int>(dice.between(0, 30));
  const double growth = dice.chance(0.5) ? dice.between(0.9, 1.5) : 1;
  const double day_noise = dice.between(0.01, 0.06);
  const double slot_noise = dice.between(0.01, 0.05);
  const auto first_weekday = static_cast<int>(dice.between(0, 7));
  Service service{.replica_gpus = dice.chance(0.25) ? 2.0 : 1.0};
  for (int today = 0; today < past_days + next_days; ++today) {
    const double level = size * std::pow(growth, today / 30.0) * (1 + dice.noise(day_noise)) *
                         ((today + first_weekday) % 7 >= 5 ? weekend : 1) *
                         (today % 30 == month_end_day ? month_end : 1);
    for (int slot = 0; slot < slots_per_day; ++slot) {
      const double wave = (1 + std::cos(2 * std::numbers::pi * ((slot / 12.0) - peak_hour) / 24)) / 2;
      service.load.push_back(level * (night + ((1 - night) * wave)) * (1 + dice.noise(slot_noise)));
    }
  }
  if (dice.chance(0.25)) launch(service, dice, 0, past_days);
  const double peak = *std::max_element(service.load.begin(), service.load.begin() + plan_slot);
  service.gpus =
      service.replica_gpus * std::max(2.0, std::ceil(peak * dice.between(1.1, 5) / service.replica_gpus));
  if (launches_next_month) launch(service, dice, past_days, past_days + next_days);
  return service;
}

planning::Demand history_of(const Service& service, int days) {
  using namespace planning;
  Demand demand{.name = "ml/llm",
                .scheduler = "kubernetes",
                .object = "deployment/llm",
                .replica_gpus = service.replica_gpus,
                .basis_slots = {0, 1, 0},
                .first = first_slot + plan_slot - (days * slots_per_day),
                .end = first_slot + plan_slot};
  for (Slot slot = demand.first; slot < demand.end; ++slot) {
    demand.channels[Load].add(slot, slot + 1, service.load[slot - first_slot]);
    demand.channels[Gpus].add(slot, slot + 1, service.gpus);
    demand.channels[Nodes].add(slot, slot + 1, 1);
    demand.channels[Members].add(slot, slot + 1, service.gpus / service.replica_gpus);
  }
  std::ranges::for_each(demand.channels, &Series::finish);
  return demand;
}

/// What came of one way to size the services.
struct Outcome {
  int plans = 0, short_plans = 0;
  double saved = 0, best_saved = 0, promised = 0;  ///< In GPUs.

  void add(bool ran_short, double saved_gpus, double best_gpus, double promised_gpus) {
    ++plans;
    short_plans += ran_short ? 1 : 0;
    saved += saved_gpus;
    best_saved += best_gpus;
    promised += promised_gpus;
  }
  [[nodiscard]] double short_pct() const { return 100.0 * short_plans / plans; }
  [[nodiscard]] double saved_pct() const { return 100 * saved / best_saved; }
};

struct Month {
  bool ran_short = false;
  double mean_gpus = 0;
};

// Kubernetes's autoscaler, by its own documentation: it sees no more load than the replicas can carry,
// ignores a miss of under 10%, and removes a replica only when the whole window agrees. A replica takes 10
// minutes to start.
Month autoscaled(const Service& service, double min_replicas, double max_replicas) {
  Month month;
  std::deque<double> wanted(6, max_replicas);
  std::deque<double> ordered(2, max_replicas);
  for (Slot slot = plan_slot; slot < end_slot; ++slot) {
    const double load = service.load[slot] / service.replica_gpus;
    const double ready = std::ranges::min(ordered);
    month.ran_short = month.ran_short || load > ready;
    month.mean_gpus += ordered.back() * service.replica_gpus / static_cast<double>(end_slot - plan_slot);
    const double need = std::min(load, ready) / 0.75;
    wanted.push_back(std::abs((need / ordered.back()) - 1) <= 0.1 ? ordered.back() : std::ceil(need));
    wanted.pop_front();
    ordered.push_back(std::clamp(std::max(wanted.back(), std::min(ordered.back(), std::ranges::max(wanted))),
                                 min_replicas, max_replicas));
    ordered.pop_front();
  }
  return month;
}

struct Outcomes {
  Outcome unchanged, targets, all_advice;
};

void follow(const Service& service, int days, Outcomes& outcomes) {
  const planning::Demand demand = history_of(service, days);
  const PlanOptions options{.now = planning::start_of(demand.end),
                            .zone_offset = [](Time) { return std::chrono::seconds{0}; }};
  const WorkloadPlan plan = planning::plan_workload(demand, {}, {{demand.first, demand.end}, options});
  const auto month = std::span{service.load}.subspan(plan_slot);
  const double peak = std::ranges::max(month);
  // The best possible knows the future, needs no headroom, and also keeps two replicas.
  const auto fit = [&](double load) {
    return service.replica_gpus * std::max(2.0, std::ceil(load / service.replica_gpus));
  };
  double best_mean = 0;
  for (const double load : month) best_mean += fit(load) / static_cast<double>(month.size());

  const double target = plan.resources[GpuResource].target.value_or(service.gpus);
  outcomes.unchanged.add(peak > service.gpus, 0, service.gpus - fit(peak), 0);
  outcomes.targets.add(peak > target, service.gpus - target, service.gpus - fit(peak), service.gpus - target);
  Month lived{peak > target, target};
  double promised = 0;
  for (const planning::Advice& advice : plan.advice) {
    promised += advice.saving.gpu_hours.value_or(0) / planning::hours_per_month;
    double min_replicas = 0;
    double max_replicas = 0;
    if (advice.id != "autoscale") continue;
    std::istringstream words{advice.title.substr(advice.title.rfind("from "))};
    std::string word;
    words >> word >> min_replicas >> word >> max_replicas;
    lived = autoscaled(service, min_replicas, max_replicas);
  }
  outcomes.all_advice.add(lived.ran_short, service.gpus - lived.mean_gpus, service.gpus - best_mean,
                          promised);
}

Outcomes simulate(std::uint32_t services, int days, bool launches_next_month = false) {
  Outcomes outcomes;
  for (std::uint32_t at = 0; at < services; ++at)
    follow(service_of(first_seed + at, launches_next_month), days, outcomes);
  for (const auto& [name, outcome] : {std::pair{"no change", outcomes.unchanged},
                                      {"the targets", outcomes.targets},
                                      {"all advice", outcomes.all_advice}}) {
    fmt::println(
        "{} days{}, {}: {} of {} ran short ({:.1f}%), {:.0f}% of the best saving, {:.0f} GPUs saved of "
        "{:.0f} promised",
        days, launches_next_month ? " and a launch next month" : "", name, outcome.short_plans, outcome.plans,
        outcome.short_pct(), outcome.saved_pct(), outcome.saved, outcome.promised);
  }
  return outcomes;
}

TEST(Simulation, PlansFromFiveWeeksSaveMuchAndUnderOnePercentRunShort) {
  const char* count = std::getenv("GPUSOL_SIMULATED_SERVICES");
  const auto services = static_cast<std::uint32_t>(count != nullptr ? std::stoul(count) : 30);
  const Outcomes outcomes = simulate(services, past_days);
  EXPECT_LT(outcomes.targets.short_pct(), 1);
  EXPECT_LT(outcomes.all_advice.short_pct(), 1);
  EXPECT_GT(outcomes.targets.saved_pct(), 50);
  EXPECT_GT(outcomes.all_advice.saved, 0.9 * outcomes.all_advice.promised);
  if (count == nullptr) return;
  // These show what no plan can know.
  simulate(services, 14);
  simulate(services, past_days, true);
}

}  // namespace
}  // namespace gpusol::made_up
