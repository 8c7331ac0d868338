#include "agent/present_routes.hpp"

#include <ranges>

#include "agent/frame_broadcaster.hpp"
#include "agent/parameters.hpp"
#include "agent/refusal.hpp"
#include "analysis/plan/demand.hpp"
#include "analysis/usage/price_list.hpp"
#include "analysis/usage/usage_report.hpp"
#include "views/json/fleet.hpp"
#include "views/json/frame.hpp"

namespace gpusol {

HttpResponse about_answer(const AgentSettings& settings, const SourceFacts& facts) {
  // Accounts are only in Slurm's records, and a label needs its name.
  const auto is_offered = [](std::string_view by) { return by != "account" && !by.starts_with("label:"); };
  JsonWriter json;
  return json_response(document(json, "about", [&] {
    json.key("mode").text(facts.is_remote() ? "fleet" : "agent");
    json.key("source").text(source_kind_names.at(std::to_underlying(facts.kind)));
    json.key("name").text(facts.name);
    json.key("has_history").boolean(facts.has_past);
    json.key("refresh_s").number(facts.refresh.count());
    json.key("now").text(to_rfc3339(facts.now));
    json.key("first").text(facts.first ? to_rfc3339(*facts.first) : "");
    json.key("price").text(price_lists(settings.price));
    json.key("currency").text(settings.price.currency);
    json.key("usage_by").texts(std::vector{std::from_range, usage_by_names | std::views::filter(is_offered)});
    json.key("plan_by").texts(planning::group_by_names);
  }));
}

HttpResponse fleet_answer(const Question& question) {
  const auto prices = prices_of(question.request, question.settings.price);
  if (!prices) return refusal(400, prices.error());
  const FleetFilter filter{
      question.request.parameter("user", ""), question.request.parameter("namespace", ""),
      question.request.parameter("gpu_model", ""), question.request.parameter("finding", "")};
  const FleetState state = question.source.state();
  JsonWriter json;
  return json_response(fleet_json(json, make_fleet_map(state, scope_of(question.request), filter, *prices)));
}

HttpResponse frame_answer(FleetSource& source, const HttpRequest& request, bool with_arguments) {
  const Scope scope = scope_of(request);
  FleetState state = source.state();
  std::erase_if(state.nodes, [&](const SharedNode& node) {
    const auto is_chosen = [&](const Gpu& gpu) { return scope.has_gpu(node->frame, gpu); };
    return !scope.has_node(node->name) ||
           (scope.chooses_gpus() && std::ranges::none_of(node->gpus, is_chosen));
  });
  if (state.nodes.size() > 1)
    return refusal(400, "A frame is of one node. Give 'node' one that /api/v1/fleet lists");
  if (state.nodes.empty() && !state.problem.empty()) return refusal(503, state.problem);
  if (state.nodes.empty() && state.is_loading) return refusal(503, "The first figures are on their way");
  if (state.nodes.empty())
    return refusal(404, "There is no such node, GPU or workload now. It may have been there earlier");
  const NodeState& node = *state.nodes.front();
  if (node.status != NodeStatus::Up)
    return refusal(503,
                   fmt::format("There are no figures since {}. {}", to_rfc3339(node.since), node.problem));
  Frame frame = node.frame;
  Assessment assessment = node.assessment;
  scope.narrow(frame);
  scope.narrow(assessment, frame);
  if (!with_arguments) hide_arguments(frame);
  JsonWriter json;
  return json_response(frame_json(json, frame, assessment, true));
}

}  // namespace gpusol
