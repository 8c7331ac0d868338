#include "views/json/plan.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "views/json/document.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace {

using namespace planning;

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

void write_advice(JsonWriter& json, const Advice& advice, const Plan& plan) {
  json.key("id").text(advice.id);
  json.key("summary").text(advice.summary);
  json.key("settings").texts(lines_of(advice.settings));
  json.key("saving").object([&] {
    json.key("gpu_hours_per_month").number(advice.gpu_hours_per_month);
    json.key("per_month").number(plan.cost_of(advice.gpu_hours_per_month));
  });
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
        json.key("most_held").number(own.max_held);
      });
    }
  });
  if (const auto& window = own.off_peak) {
    json.key("off_peak").object([&] {
      json.key("start_hour").integer(window->start_hour);
      json.key("end_hour").integer(window->end_hour);
      write_time(json.key("next"), window->next);
      json.key("peak_now").boolean(window->is_peak_now);
    });
  } else {
    json.key("off_peak").null();
  }
  write_numbers(json.key("load_by_hour_of_week"), own.week | std::views::transform([](Reading load) {
                                                    return load ? std::round(*load * 100) / 100 : load;
                                                  }));
  json.key("trend").object([&] { write_trend(json, own.trend); });
  write_service(json.key("service"), own.service);
  json.key("settings").texts(lines_of(own.settings));
  json.key("watch").texts(own.watch);
  json.key("advice").objects(own.advice,
                             [&](JsonWriter&, const Advice& advice) { write_advice(json, advice, plan); });
  json.key("cost").object([&] {
    for (const auto& [key, hours] : {std::pair<std::string_view, Reading>{"total", own.gpu_hours},
                                     {"wasted", own.known_waste()},
                                     {"per_month", own.gpu_hours_per_month},
                                     {"wasted_per_month", own.spare_gpu_hours_per_month}}) {
      json.key(key).number(plan.cost_of(hours));
      json.key(fmt::format("{}_gpu_hours", key)).number(hours);
    }
  });
}

}  // namespace

std::string_view plan_json(JsonWriter& json, const Plan& plan, const Notices& notices) {
  const DemandTable& demands = *plan.demands;
  return document(json, "plan", [&] {
    write_time(json.key("from"),
               demands.is_dated() ? std::optional{start_of(demands.first())} : std::nullopt);
    write_time(json.key("to"), demands.is_dated() ? std::optional{start_of(demands.end())} : std::nullopt);
    json.key("by").text(group_by_names.at(std::to_underlying(demands.by())));
    json.key("partial").boolean(plan.options.is_partial);
    json.key("price").number(plan.options.price);
    json.key("unallocated_gpu_hours").number(demands.unallocated_gpu_hours());
    json.key("workloads").objects(plan.workloads, [&](JsonWriter&, const WorkloadPlan& own) {
      write_workload_plan(json, own, plan);
    });
    write_notices(json, notices);
  });
}

std::string_view step_check_json(JsonWriter& json, std::span<const StepCheck> results,
                                 const Notices& notices) {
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
