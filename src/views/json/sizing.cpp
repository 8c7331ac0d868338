#include "views/json/sizing.hpp"

namespace gpusol {
namespace {

void write_sized_deployment(JsonWriter& json, const SizedDeployment& deployment) {
  json.key("gpu").text(deployment.gpu);
  json.key("gpus").number(deployment.gpus());
  json.key("gpus_per_replica").number(deployment.gpus_per_replica);
  json.key("replicas").number(deployment.replicas);
  json.key("parallel").text(name_of(deployment.parallel));
  json.key("weights").text(type_of(deployment.weights).name);
  json.key("kv").text(type_of(deployment.kv).name);
  json.key("requests_per_s").number(deployment.requests_per_s);
  json.key("ttft_s").number(deployment.ttft_s);
  json.key("tpot_s").number(deployment.tpot_s);
  json.key("batch").number(deployment.batch);
  json.key("cost_per_hour").number(deployment.cost_per_hour);
  json.key("cost_per_million_tokens").number(deployment.cost_per_million_tokens);
  json.key("if_slow").object([&] {
    json.key("requests_per_s").number(deployment.slow_requests_per_s);
    json.key("replicas").number(deployment.slow_replicas);
  });
  json.key("if_fast").object([&] {
    json.key("requests_per_s").number(deployment.fast_requests_per_s);
    json.key("replicas").number(deployment.fast_replicas);
  });
}

}  // namespace

std::string_view sizing_json(JsonWriter& json, const Sizing& sizing) {
  const SizingQuestion& question = sizing.question;
  return document(json, "size", [&] {
    json.key("verdict").text(sizing.verdict);
    json.key("model").text(question.model_name);
    json.key("parameters").number(count_weights(question.model.shape).total());
    json.key("checked").boolean(question.model.checkpoint.is_checked);
    json.key("input_len").number(question.traffic.input_len);
    json.key("output_len").number(question.traffic.output_len);
    json.key("prefix_hit_pct").number(100 * (1 - question.traffic.computed_share));
    json.key("requests_per_s").number(question.requests_per_s);
    json.key("ttft_s").number(question.ttft_s);
    json.key("tpot_s").number(question.tpot_s);
    json.key("headroom_pct").number(question.headroom_pct);
    json.key("currency").text(question.currency);
    json.key("observed_speed").number(question.observed_speed);
    json.key("error_band").object([&] {
      json.key("slow_speed").number(slow_speed);
      json.key("fast_speed").number(fast_speed);
    });
    json.key("deployments").objects(sizing.deployments, write_sized_deployment);
    json.key("ruled_out").objects(sizing.ruled_out, [&](JsonWriter&, const RuledOut& entry) {
      json.key("gpu").text(entry.gpu);
      json.key("cause").text(entry.cause);
      json.key("reason").text(entry.reason);
    });
    write_notices(json, question.notices);
  });
}

}  // namespace gpusol
