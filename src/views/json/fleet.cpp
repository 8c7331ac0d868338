#include "views/json/fleet.hpp"

#include <ranges>

#include "model/sol.hpp"
#include "views/json/findings.hpp"

namespace gpusol {
namespace {

// Short numbers keep the document of a large fleet small.
Reading to_parts_of(Reading value, double parts) {
  return value ? std::round(*value * parts) / parts : value;
}

void write_owner_names(JsonWriter& json, const JobOwner& owner) {
  json.key("user").text(owner.user);
  json.key("namespace").text(owner.name_space);
  json.key("workload").text(owner.workload);
  json.key("job").text(owner.job);
}

std::string_view health_name(const NodeState& node, HealthStatus status) {
  const bool is_known =
      node.status == NodeStatus::Up && (node.is_health_checked || status != HealthStatus::Pass);
  return is_known ? name_of(status) : "";
}

void write_map_gpu(JsonWriter& json, const MapGpu& own, const NodeState& node) {
  const Gpu& gpu = *own.gpu;
  const GpuReadings& r = gpu.readings;
  json.key("id").text(gpu.id);
  json.key("index").integer(gpu.index);
  json.key("name").text(gpu.name);
  json.key("state").text(node.status == NodeStatus::Up ? name_of(gpu.state) : "down");
  json.key("level").text(delivery_names.at(std::to_underlying(own.delivery)).id);
  json.key("delivered_pct").number(to_parts_of(own.delivered_pct, 10));
  json.key("busy_pct").number(to_parts_of(r.busy_pct, 10));
  json.key("compute_pct").number(to_parts_of(r.compute_sol_pct, 10));
  json.key("compute_lower_bound").boolean(r.compute_sol_pct && compute_is_lower_bound(r));
  json.key("memory_pct").number(to_parts_of(r.memory_sol_pct, 10));
  write_owner_names(json, own.holders.empty() ? JobOwner{} : own.holders.front().owner);
  json.key("shared_with").array(own.holders | std::views::drop(1), [&](const GpuHolder& holder) {
    json.text(holder.owner.job);
  });
  std::set<std::string_view> seen;
  json.key("findings").array(own.findings, [&](const Finding* finding) {
    if (seen.insert(finding->id).second) json.text(finding->id);
  });
  json.key("health").text(health_name(node, own.health));
  json.key("matches").boolean(own.matches);
}

void write_map_node(JsonWriter& json, const MapNode& node) {
  const NodeState& state = *node.state;
  const bool is_up = state.status == NodeStatus::Up;
  json.key("node").text(state.name);
  json.key("state").text(node_status_names.at(std::to_underlying(state.status)));
  json.key("time").text(is_up ? to_rfc3339(state.frame.time) : "");
  json.key("since").text(is_up ? "" : to_rfc3339(state.since));
  json.key("problem").text(state.problem);
  json.key("health").text(health_name(state, health_status_of(state.assessment.faults)));
  json.key("gpus").objects(node.gpus,
                           [&](JsonWriter&, const MapGpu& own) { write_map_gpu(json, own, state); });
}

void write_view_link(JsonWriter& json, const ViewLink& link) {
  json.key("view").object([&] {
    json.key("node").text(link.scope.node);
    json.key("gpu").text(link.scope.gpu);
    json.key("workload").text(link.scope.workload);
    json.key("from").text(to_rfc3339(link.from));
  });
}

void write_waste_sum(JsonWriter& json, const WasteSum& sum) {
  json.key("wasted_gpus").number(to_parts_of(sum.wasted, 100));
  json.key("cost_per_hour").number(to_parts_of(sum.cost_per_hour, 100));
  json.key("amount").text(sum.words);
}

void write_waste(JsonWriter& json, const Waste& waste) {
  json.key("owner").text(waste.owner.workload.empty() ? "owner unknown" : waste.owner.text());
  write_owner_names(json, waste.owner);
  json.key("nodes").texts(waste.nodes);
  json.key("gpus").texts(waste.gpus);
  json.key("where").text(waste.where);
  write_waste_sum(json, waste.sum);
  json.key("finding").text(waste.cause.id);
  json.key("title").text(waste.cause.title);
  json.key("severity").text(severity_names.at(std::to_underlying(waste.cause.severity)));
  json.key("summary").text(waste.cause.summary);
  json.key("advice").text(waste.cause.advice);
  write_view_link(json, waste.link);
}

void write_owner_waste(JsonWriter& json, const OwnerWaste& owner) {
  json.key("name").text(owner.name);
  json.key("filter").text(owner.is_user ? "user" : "namespace");
  json.key("gpus").number(to_parts_of(owner.sum.held, 100));
  write_waste_sum(json, owner.sum);
}

void write_map_finding(JsonWriter& json, const MapFinding& own) {
  write_current_finding(json, *own.finding, own.node->frame);
  json.key("node").text(own.node->name);
  json.key("where").text(own.where);
  write_view_link(json, own.link);
}

void write_fleet_totals(JsonWriter& json, const FleetMap& map) {
  json.key("nodes").integer(map.node_count);
  json.key("nodes_down").integer(map.down_count);
  json.key("gpus").integer(map.gpu_count);
  json.key("working").integer(map.working_count);
  json.key("idle").integer(map.count(Delivery::Idle));
  json.key("free").integer(map.count(Delivery::Free));
  json.key("unknown").integer(map.count(Delivery::Unknown));
  json.key("busy_pct").number(to_parts_of(map.busy_pct, 10));
  json.key("compute_pct").number(to_parts_of(map.compute_pct, 10));
  json.key("memory_pct").number(to_parts_of(map.memory_pct, 10));
  // With no GPU read, it is not known that nothing is wasted.
  const bool is_known = map.gpu_count > map.count(Delivery::Unknown);
  json.key("wasted_gpus").number(is_known ? to_parts_of(map.waste.wasted, 100) : Reading{});
  json.key("wasted_cost_per_hour").number(is_known ? to_parts_of(map.waste.cost_per_hour, 100) : Reading{});
}

void write_filter_choice(JsonWriter& json, const FilterChoices::value_type& choice) {
  json.key("value").text(choice.first);
  json.key("label").text(choice.second.label);
  json.key("gpus").integer(choice.second.gpus);
}

}  // namespace

std::string_view fleet_json(JsonWriter& json, const FleetMap& map) {
  return document(json, "fleet", [&] {
    json.key("time").text(to_rfc3339(map.state->time));
    json.key("loading").boolean(map.state->is_loading);
    json.key("problem").text(map.state->problem);
    json.key("verdict").text(map.verdict);
    json.key("currency").text(map.prices.empty() ? "" : map.prices.currency);
    json.key("totals").object([&] { write_fleet_totals(json, map); });
    json.key("legend").objects(std::views::zip(delivery_names, map.counts),
                               [&](JsonWriter&, const auto& row) {
                                 json.key("level").text(std::get<0>(row).id);
                                 json.key("label").text(std::get<0>(row).label);
                                 json.key("gpus").integer(std::get<1>(row));
                               });
    json.key("filters").object([&] {
      json.key("user").objects(map.users, write_filter_choice);
      json.key("namespace").objects(map.name_spaces, write_filter_choice);
      json.key("gpu_model").objects(map.gpu_models, write_filter_choice);
      json.key("finding").objects(map.finding_kinds, write_filter_choice);
    });
    json.key("nodes").objects(map.nodes, write_map_node);
    json.key("wastes").objects(map.wastes, write_waste);
    json.key("owners").objects(map.owners, write_owner_waste);
    json.key("findings").objects(map.findings, write_map_finding);
    json.key("finding_count").integer(map.finding_count);
    write_faults(json.key("health"), map.faults, Clock::Utc);
    write_notices(json, map.state->notices);
  });
}

}  // namespace gpusol
