#include "views/json/plan.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "analysis/plan/wording.hpp"
#include "views/json/document.hpp"
#include "views/json/gpu_hours.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace planning {
namespace {

void write_numbers(JsonWriter& json, const auto& numbers) {
  json.array(numbers, [&](Reading number) { json.number(number); });
}

void write_time(JsonWriter& json, std::optional<Time> time) { json.text(time ? to_rfc3339(*time) : ""); }

void write_service(JsonWriter& json, const Service& service) {
  json.object([&] {
    json.key("output_tokens_per_s").number(service.tokens_per_s);
    json.key("time_to_first_token_s").number(service.first_token_s);
    json.key("time_per_token_s").number(service.per_token_s);
    json.key("queue_pct").number(service.queue_pct);
  });
}

void write_resource(JsonWriter& json, const Resource& r) {
  json.key("unit").text(r.unit);
  json.key("allocated").number(r.allocated);
  json.key("used").object([&] {
    for (const auto& [key, value] : {std::pair{"mean", r.mean},
                                     {"p50", r.p50},
                                     {"p95", r.p95},
                                     {"max", r.max},
                                     {"typical_peak", r.typical_peak}})
      json.key(key).number(value);
  });
  json.key("verdict").text(verdict_names.at(std::to_underlying(r.verdict)));
  json.key("target").number(r.target);
  write_numbers(json.key("steps"), r.steps);
  write_numbers(json.key("larger_steps"), r.larger_steps);
  json.key("backtest").object([&] {
    json.key("size").number(r.backtest_size);
    json.key("over_capacity_pct").number(r.over_capacity_pct);
  });
  json.key("remark").text(r.note);
}

void write_trend(JsonWriter& json, const Trend& trend) {
  json.key("gpus_per_month").number(trend.gpus_per_month);
  json.key("uncertainty").number(trend.uncertainty);
  write_time(json.key("headroom_runs_out"), trend.runs_out);
  write_time(json.key("earliest"), trend.earliest);
  write_time(json.key("latest"), trend.latest);
  json.key("uptime_pct").number(trend.uptime_pct);
  json.key("throughput_drift_pct").number(trend.throughput_drift_pct);
  json.key("first_token_drift_pct").number(trend.first_token_drift_pct);
  json.key("per_token_drift_pct").number(trend.per_token_drift_pct);
}

void write_saving(JsonWriter& json, const PricedHours& saving) {
  json.key("gpu_hours_per_month").number(saving.gpu_hours);
  json.key("per_month").number(saving.cost);
}

void write_action(JsonWriter& json, const Advice& action, const Plan& plan) {
  json.key("id").text(action.id);
  json.key("title").text(action.title);
  json.key("workload").text(action.subject != nullptr ? action.subject->name : "");
  json.key("owner").text(owner_of(action.subject));
  json.key("summary").text(action.summary);
  json.key("saving").object([&] {
    write_saving(json, action.saving);
    json.key("text").text(saving_words(action, plan.options));
  });
  json.key("steps").objects(action.steps, [&](JsonWriter&, const Step& step) {
    json.key("text").text(step.text);
    json.key("settings").texts(lines_of(step.settings));
  });
}

void write_advice(JsonWriter& json, const Advice& advice) {
  json.key("id").text(advice.id);
  json.key("title").text(advice.title);
  json.key("summary").text(advice.summary);
  json.key("settings").texts(lines_of(advice.settings));
  json.key("saving").object([&] { write_saving(json, advice.saving); });
  if (!advice.replicas.empty()) write_numbers(json.key("replicas_by_hour_of_week"), advice.replicas);
  if (advice.owners.empty()) return;
  json.key("owners").objects(advice.owners, [&](JsonWriter&, const auto& owner) {
    json.key("name").text(owner.first);
    json.key("idle_gpu_hours").number(owner.second);
  });
}

void write_workload_plan(JsonWriter& json, const WorkloadPlan& own, const Plan& plan) {
  json.key("name").text(own.demand->name);
  json.key("kind").text(kind_names.at(std::to_underlying(own.kind)));
  json.key("kind_reason").text(own.kind_reason);
  json.key("description").text(description_of(own));
  json.key("finished").boolean(own.has_finished);
  json.key("covered_s").number(own.covered_hours * 3600);
  json.key("resolution_s").number(own.demand->resolution.count());
  json.key("resources").object([&] {
    for (const auto [key, resource] : std::views::zip(resource_keys, own.resources)) {
      json.key(key).object([&] {
        write_resource(json, resource);
        if (key != "gpu") return;
        json.key("basis").text(own.basis ? basis_names.at(std::to_underlying(*own.basis)) : "");
        json.key("now").number(own.load_now);
        json.key("peak_in_a_month")
            .number(own.basis && !own.has_finished ? own.forecast.likely_peak : Reading{});
        json.key("most_held").number(own.max_held);
      });
    }
  });
  if (const auto& window = own.off_peak) {
    json.key("off_peak").object([&] {
      json.key("start_hour").integer(window->start_hour);
      json.key("end_hour").integer(window->end_hour);
      write_time(json.key("next"), window->next);
      json.key("peak_now");
      if (const auto is_peak = window->is_peak_now) {
        json.boolean(*is_peak);
      } else {
        json.null();
      }
    });
  } else {
    json.key("off_peak").null();
  }
  json.key("load_by_hour_of_week").array(std::views::iota(0UZ, hours_per_week), [&](std::size_t hour) {
    json.number(own.week.empty() ? Reading{} : std::round(own.week[hour] * 100.0) / 100);
  });
  json.key("trend").object([&] { write_trend(json, own.trend); });
  write_service(json.key("service"), own.service);
  json.key("settings").texts(lines_of(own.settings));
  json.key("watch").texts(own.watch);
  json.key("facts").objects(facts_of(own, plan), [&](JsonWriter&, const PlanFact& fact) {
    json.key("title").text(fact.title);
    json.key("text").text(fact.text);
  });
  json.key("advice").objects(own.advice, write_advice);
  json.key("hours").object([&] { write_gpu_hours(json, own.account, false); });
  json.key("cost").object([&] {
    const PricedHours allocated = own.allocated_hours();
    for (const auto& [key, hours] : {std::pair{"total", allocated},
                                     {"wasted", own.wasted_hours()},
                                     {"per_month", own.monthly(allocated)},
                                     {"wasted_per_month", own.monthly(own.wasted_hours())}}) {
      json.key(key).number(hours.cost);
      json.key(fmt::format("{}_gpu_hours", key)).number(hours.gpu_hours);
    }
  });
}

void write_plan_head(JsonWriter& json, const Plan& plan) {
  const DemandTable& demands = *plan.demands;
  const DataSpan span = demands.span();
  write_time(json.key("from"), span.is_dated ? std::optional{start_of(span.first)} : std::nullopt);
  write_time(json.key("to"), span.is_dated ? std::optional{start_of(span.end)} : std::nullopt);
  json.key("age_s").number(plan.age() ? Reading{std::round(plan.age().value_or(Seconds{}).count())}
                                      : Reading{});
  json.key("by").text(group_by_names.at(std::to_underlying(demands.by())));
  json.key("partial").boolean(plan.options.is_partial);
  json.key("price").number(plan.options.price.usual);
  json.key("currency").text(plan.options.price.empty() ? "" : plan.options.price.currency);
  json.key("headline").text(headline_of(plan));
  json.key("summary").texts(summary_of(plan));
  json.key("saving").object([&] { write_saving(json, plan.saving()); });
  json.key("total").object([&] { write_gpu_hours(json, plan.total, true); });
  write_hour_shares(json, plan.total.hours);
  json.key("unallocated_gpu_hours").number(plan.total.hours.unallocated);
  json.key("workload_count").integer(plan.workloads.size());
}

}  // namespace
}  // namespace planning

void write_plan_json(const planning::Plan& plan, const Notices& notices,
                     const std::function<void(std::string_view)>& write, std::size_t max_workloads) {
  using namespace planning;
  JsonWriter json;
  const auto without = [](std::string_view text, std::string_view end) {
    return text.substr(0, text.size() - end.size());
  };
  write(without(document(json, "plan",
                         [&] {
                           write_plan_head(json, plan);
                           write_notices(json, notices);
                         }),
                "}\n"));
  const auto write_list = [&](std::string_view key, const auto& items, const auto& write_members) {
    write(fmt::format(R"(,"{}":[)", key));
    for (std::string_view comma; const auto& item : items) {
      json.object([&] { write_members(item); });
      write(std::exchange(comma, ","));
      write(without(json.finish_line(), "\n"));
    }
    write("]");
  };
  write_list("actions", plan.actions(), [&](const Advice* action) { write_action(json, *action, plan); });
  write_list("workloads", std::span{plan.workloads}.first(std::min(max_workloads, plan.workloads.size())),
             [&](const planning::WorkloadPlan& own) { write_workload_plan(json, own, plan); });
  write("}\n");
}

std::string plan_json(const planning::Plan& plan, const Notices& notices, std::size_t max_workloads) {
  std::string text;
  write_plan_json(plan, notices, [&](std::string_view part) { text += part; }, max_workloads);
  return text;
}

std::string_view step_check_json(JsonWriter& json, std::span<const planning::StepCheck> results,
                                 const Notices& notices) {
  using namespace planning;
  return document(json, "plan-check", [&] {
    json.key("workloads").objects(results, [&](JsonWriter&, const StepCheck& result) {
      json.key("name").text(result.name);
      json.key("decision").text(decision_names.at(std::to_underlying(result.decision)));
      json.key("reasons").texts(result.reasons);
      write_time(json.key("step_at"), result.step_at);
      for (const auto& [name, sizes] :
           {std::pair{"allocated", result.allocated}, {"next", result.next_sizes}}) {
        json.key(name).object([&] {
          for (const auto [key, size] : std::views::zip(resource_keys, sizes)) json.key(key).number(size);
        });
      }
      write_service(json.key("before"), result.before);
      write_service(json.key("after"), result.after);
    });
    write_notices(json, notices);
  });
}

}  // namespace gpusol
