#include "analysis/plan/step_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/plan/rules.hpp"
#include "analysis/plan/words.hpp"
#include "model/figures.hpp"

namespace gpusol::planning {
namespace {

constexpr double hold_latency = 1.1, bad_latency = 1.2, hold_throughput = 0.9;
constexpr double hold_share = 0.8;

class Judge {
 public:
  Judge(const Expectation& expected, const Demand& demand, Slot planned_at, const Context& context)
      : expected_{&expected},
        demand_{&demand},
        context_{&context},
        result_{.name = expected.name, .decision = Decision::GoOn, .before = expected.service} {
    for (std::size_t id = 0; id < ResourceCount; ++id) find_step(static_cast<ResourceId>(id), planned_at);
  }

  StepCheck judge() {
    if (step_ == 0) {
      say(Decision::Hold, "No allocation has changed since the plan");
      return result_;
    }
    result_.step_at = start_of(step_);
    result_.after = service_of(*demand_, step_);
    judge_coverage();
    if (context_->options->is_partial) say(Decision::Hold, "Part of the data could not be read");
    for (std::size_t id = 0; id < ResourceCount; ++id) judge_headroom(static_cast<ResourceId>(id));
    judge_service();
    if (result_.decision != Decision::GoOn) result_.next_sizes = {};
    for (std::size_t id = 0; id < ResourceCount; ++id) {
      if (const Reading size = result_.next_sizes.at(id))
        result_.next_steps.push_back(
            fmt::format("{}: go on to {}", resource_titles.at(id), amount_words(size, uses_.at(id).unit)));
    }
    if (result_.reasons.empty()) result_.reasons.emplace_back(what_has_held());
    return result_;
  }

 private:
  void say(Decision decision, std::string reason) {
    result_.decision = std::max(result_.decision, decision);
    result_.reasons.push_back(std::move(reason));
  }

  void judge_coverage() {
    const Curve periods = curve_of(*demand_, Nodes);
    const CurveView seen = since(periods, step_);
    if (std::cmp_less(seen.size(), slots_per_day)) {
      say(Decision::Hold,
          fmt::format("The data covers only {} since the step. Wait for a whole day, with its peak",
                      span_words(static_cast<Slot>(seen.size()))));
    } else if (const std::string hours = unseen_hours(seen, context_->calendar); !hours.empty()) {
      say(Decision::Hold, fmt::format("The data since the step lacks {} on every day", hours));
    }
  }

  [[nodiscard]] std::string_view what_has_held() const {
    const Service& before = result_.before;
    if (!before.tokens_per_s)
      return "Headroom has held. No queue or latency was seen, so check those yourself";
    return before.first_token_s || before.per_token_s
               ? "Throughput, latency and headroom have held"
               : "Throughput and headroom have held. The server gave no latency, so check that yourself";
  }

  // The step is where the allocation last was other than it is now.
  void find_step(ResourceId id, Slot planned_at) {
    const Use& use = uses_.at(id) = use_of(*demand_, id, *context_->options);
    const CurveView sizes = since(use.allocated, planned_at);
    const Reading now = result_.allocated.at(id) = current_size(sizes, false);
    const Reading before = expected_->allocated.at(id);
    if (!now || !before || std::abs(*now - *before) < 0.01 * *before) return;
    const auto earlier = std::ranges::find_last_if(sizes, [&](const Point& size) {
      return *now < *before ? size.value > *now * 1.01 : size.value == *before;
    });
    step_ = std::max(step_, earlier.empty() ? sizes.front().slot : earlier.front().slot + 1);
    if (const Reading target = expected_->targets.at(id); target && *target < *now) {
      Resource rest{.allocated = now, .target = target};
      add_steps(rest, id == GpuResource ? gpu_grain(expected_->kind, *demand_) : 0.1);
      if (!rest.steps.empty()) result_.next_sizes.at(id) = rest.steps.front();
    }
  }

  void judge_headroom(ResourceId id) {
    const Use& use = uses_.at(id);
    const bool is_memory = id == MemoryResource || id == GpuMemoryResource;
    const bool is_serving = expected_->kind == Kind::Serving;
    // Training is meant to fill its GPUs, and a server its GPUs' memory.
    if ((id == GpuResource && !is_serving) || (id == GpuMemoryResource && use.unit == "GiB")) return;
    const CurveView used = since(use.used, step_);
    if (id == GpuResource && used.empty()) say(Decision::Hold, "The load since the step is not known");
    const double size = result_.allocated.at(id).value_or(0);
    if (used.empty() || size <= 0) return;
    const bool was_raised = size > 1.01 * expected_->allocated.at(id).value_or(INFINITY);
    const auto report = [&](bool is_full, std::string_view what) {
      say(is_full && !was_raised ? Decision::RollBack : Decision::Hold,
          fmt::format("{}: {}{}", resource_titles.at(id), what, was_raised ? ". Raise it further" : ""));
    };
    const double peak = *quantile_of(used, 1);
    const double level = is_memory ? peak : *quantile_of(used, 0.95);
    if (const Slot full = most_slots_above(used, full_share * size);
        is_serving && !is_memory && full >= full_slots) {
      report(true, fmt::format("it was over 90% full for {} within one day", span_words(full)));
    } else if (level > size * (is_memory ? 1 / headroom : hold_share)) {
      report(level > full_share * size, fmt::format("its {} is {} of the allocation",
                                                    is_memory ? "peak" : "p95", percent(100 * level / size)));
    } else if (const double next = peak / result_.next_sizes.at(id).value_or(INFINITY);
               next > 1.001 / headroom) {
      say(Decision::Hold, fmt::format("{}: its peak would be {} of the next size. Plan again",
                                      resource_titles.at(id), percent(100 * next)));
    }
  }

  void judge_service() {
    const auto& [before, after] = std::tie(result_.before, result_.after);
    const auto ratio = [&](Reading Service::* field) {
      return (after.*field).times(1 / (before.*field).value_or(0)).value_or(1);
    };
    for (const auto& [name, field] : {std::pair{"The time to the first token", &Service::first_token_s},
                                      {"The time per token", &Service::per_token_s}}) {
      if (before.*field && !(after.*field))
        say(Decision::Hold, fmt::format("{} has not been read since the step", name));
      if (ratio(field) > hold_latency)
        say(ratio(field) > bad_latency ? Decision::RollBack : Decision::Hold,
            fmt::format("{} is up by {}", name, percent(100 * (ratio(field) - 1))));
    }
    const Curve queues = curve_of(*demand_, Queues);
    const bool has_begun =
        before.queue_pct.value_or(0) < 0.5 && most_slots_above(since(queues, step_), 0) >= full_slots;
    if (has_begun || after.queue_pct.value_or(0) > before.queue_pct.value_or(0) + 1)
      say(Decision::RollBack,
          fmt::format("Requests wait or are preempted for {} of the time", percent(after.queue_pct)));
    if (before.tokens_per_s && !after.tokens_per_s)
      say(Decision::Hold, "The server's throughput has not been read since the step");
    if (ratio(&Service::tokens_per_s) < hold_throughput)
      say(Decision::Hold, fmt::format("Throughput is down by {}. Check whether demand has fallen too",
                                      percent(100 * (1 - ratio(&Service::tokens_per_s)))));
  }

  const Expectation* expected_;
  const Demand* demand_;
  const Context* context_;
  StepCheck result_;
  std::array<Use, ResourceCount> uses_;
  Slot step_ = 0;
};

}  // namespace

std::vector<StepCheck> check_step(const EarlierPlan& earlier, const DemandTable& demands,
                                  const PlanOptions& options) {
  const Slot planned_at = earlier.to.time_since_epoch() / slot_length;
  const Context context{demands.span(), options};
  std::map<std::string_view, const Demand*> groups;
  for (const Demand& demand : demands.groups() | std::views::values) groups.emplace(demand.name, &demand);
  std::vector<StepCheck> results;
  for (const Expectation& expected : earlier.workloads) {
    const auto demand = groups.find(expected.name);
    if (demand != groups.end() && demand->second->end > planned_at) {
      results.push_back(Judge{expected, *demand->second, planned_at, context}.judge());
    } else {
      results.push_back({.name = expected.name,
                         .reasons = {"The source has no data for it since the plan was made"},
                         .before = expected.service});
    }
  }
  std::ranges::stable_sort(results, std::greater{}, &StepCheck::decision);
  return results;
}

}  // namespace gpusol::planning
