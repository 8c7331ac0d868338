#include "views/json/ceiling.hpp"

#include "model/frame_json.hpp"
#include "views/json/frame.hpp"

namespace gpusol {
namespace {

Reading unless_zero(double peak) { return peak > 0 ? peak : Reading{}; }

// The times are those at the datasheet's peaks, from which any level's follow.
void write_step(JsonWriter& json, const Step& step) {
  json.key("share").number(step.share);
  json.key("decoding_requests").number(step.decoding);
  json.key("prompt_tokens").number(step.prompt_tokens);
  json.key("layers").number(step.layers);
  json.key("all_reduces").number(step.all_reduces);
  json.key("link_ms").number(step.link_s * 1e3);
  json.key("terms").objects(step.terms, [&](JsonWriter&, const Term& term) {
    json.key("name").text(term.name);
    json.key("flops").number(term.flops);
    json.key("bytes").number(term.bytes);
    json.key("compute_ms").number(term.compute_s * 1e3);
    json.key("memory_ms").number(term.memory_s * 1e3);
    json.key("peak_doublings").number(term.peak_doublings);
    json.key("small_experts").boolean(term.has_small_experts);
  });
}

void write_estimate(JsonWriter& json, const LevelEstimate& estimate, const Level& level, bool explains) {
  json.key("output_tokens_per_s").number(estimate.output_tokens_per_s);
  json.key("compute_sol_pct").number(estimate.compute_sol_pct);
  json.key("memory_sol_pct").number(estimate.memory_sol_pct);
  json.key("batch").number(estimate.batch);
  json.key("step_time_s").number(estimate.step_s);
  if (!explains) return;
  json.key("level").object([&] {
    json.key("compute_share").number(level.compute_share);
    json.key("bandwidth_share").number(level.bandwidth_share);
    json.key("link_share").number(level.link_share);
    json.key("layer_ms").number(level.layer_s * 1e3);
    json.key("all_reduce_ms").number(estimate.steps.front().all_reduce_latency_s * 1e3);
    json.key("request_ms").number(level.request_s * 1e3);
    json.key("narrow_share").number(level.narrow_share);
    json.key("small_experts_share").number(level.small_experts_share);
  });
  json.key("steps").objects(estimate.steps, write_step);
}

void write_levels(JsonWriter& json, const Ceiling& ceiling, bool explains) {
  json.key("batch").number(ceiling.attainable.batch);
  json.key("batch_limit").text(ceiling.attainable.batch_limit);
  json.key("bound").text(ceiling.attainable.bound);
  json.key("attainable").object([&] {
    write_estimate(json, ceiling.attainable, attainable_level, explains);
  });
  json.key("typical").object([&] { write_estimate(json, ceiling.typical, typical_level, explains); });
}

void write_subject(JsonWriter& json, const auto& estimate) {
  const WeightCounts weights = count_weights(estimate.deployment.model.shape);
  json.key("model").text(estimate.model_name);
  json.key("gpu").text(estimate.gpu_name);
  json.key("gpus").number(estimate.deployment.gpus);
  json.key("parameters").number(weights.total());
  json.key("active_parameters").number(weights.active());
  json.key("checked").boolean(estimate.deployment.model.checkpoint.is_checked);
  write_model(json, estimate.deployment.model);
  write_notices(json, estimate.notices);
}

}  // namespace

std::string_view ceiling_json(JsonWriter& json, const ServingEstimate& estimate, bool explains) {
  return document(json, "ceiling", [&] {
    write_subject(json, estimate);
    json.key("parallel").text(name_of(estimate.deployment.parallel));
    json.key("input_len").number(estimate.traffic.input_len);
    json.key("output_len").number(estimate.traffic.output_len);
    json.key("concurrency").number(estimate.traffic.concurrency);
    json.key("memory").object([&] {
      json.key("usable_bytes").number(std::round(estimate.footprint.usable_bytes));
      json.key("weight_bytes").number(std::round(estimate.footprint.weight_bytes));
      json.key("kv_capacity_bytes").number(std::round(estimate.footprint.kv_capacity_bytes));
      json.key("request_bytes").number(std::round(estimate.footprint.request_bytes));
      const CacheSize cache = cache_size(estimate.deployment.model);
      json.key("kv_bytes_per_token").number(cache.token_bytes);
      json.key("state_bytes_per_request").number(cache.state_bytes);
    });
    json.key("time_to_first_token_s").number(estimate.time_to_first_token_s);
    write_levels(json, estimate.ceiling, explains);
    json.key("advice").objects(estimate.what_ifs, [&](JsonWriter&, const WhatIf& what_if) {
      json.key("id").text(what_if.id);
      json.key("change").text(what_if.change);
      json.key("output_tokens_per_s").number(what_if.output_tokens_per_s);
      json.key("gain_pct").number(what_if.gain_pct);
      json.key("gpus").number(what_if.gpus);
      json.key("tokens_per_s_per_gpu").number(what_if.tokens_per_s_per_gpu);
      json.key("time_per_token_s").number(what_if.time_per_token_s);
    });
  });
}

std::string_view ceiling_json(JsonWriter& json, const TrainingEstimate& estimate, bool /*explains*/) {
  return document(json, "training", [&] {
    write_subject(json, estimate);
    json.key("seq_len").number(estimate.sequence_length);
    json.key("tokens_per_s").number(estimate.tokens_per_s);
    json.key("weight_flops_per_token").number(estimate.cost().weight_flops);
    json.key("attention_flops_per_token").number(estimate.cost().attention_flops);
    json.key("bf16_tflops").number(estimate.deployment.gpu.bf16_tflops);
    json.key("mfu_pct").number(estimate.mfu_pct());
    json.key("state_bytes").number(estimate.state_bytes);
    json.key("memory_bytes").number(estimate.memory_bytes);
    json.key("fits").boolean(estimate.state_bytes <= estimate.memory_bytes);
  });
}

std::string_view gpu_list_json(JsonWriter& json, std::span<const NamedDatasheet> gpus) {
  return document(json, "gpus", [&] {
    json.key("gpus").objects(gpus, [&](JsonWriter&, const NamedDatasheet& gpu) {
      const auto& [name, sheet] = gpu;
      json.key("name").text(name);
      json.key("memory_gb").number(sheet.memory_gb);
      json.key("dram_gb_per_s").number(sheet.dram_gb_per_s);
      json.key("link_gb_per_s").number(sheet.link_gb_per_s);
      json.key("bf16_tflops").number(sheet.bf16_tflops);
      json.key("fp8_tflops").number(unless_zero(sheet.fp8_tflops));
      json.key("int8_tops").number(unless_zero(sheet.int8_tops));
      json.key("fp4_tflops").number(unless_zero(sheet.fp4_tflops));
    });
  });
}

void write_ceiling(JsonWriter& json, const ServerCeiling& ceiling) {
  json.key("server").text(ceiling.server);
  json.key("node").text(ceiling.node);
  json.key("gpus").texts(ceiling.gpus);
  json.key("problem").text(ceiling.problem);
  json.key("input_len").number(ceiling.input_len);
  json.key("output_len").number(ceiling.output_len);
  json.key("concurrency").number(ceiling.concurrency);
  json.key("output_tokens_per_s").number(ceiling.output_tokens_per_s);
  json.key("attained_pct").number(ceiling.attained_pct());
  json.key("mfu_pct").number(ceiling.mfu_pct);
  json.key("mbu_pct").number(ceiling.mbu_pct);
  json.key("attainable_prompt_tokens_per_s").number(ceiling.attainable_prompt_tokens_per_s);
  json.key("cost_per_million_tokens").number(ceiling.cost_per_million_tokens);
  const auto write = [&](std::string_view key, const std::optional<Ceiling>& levels) {
    if (levels) {
      json.key(key).object([&] { write_levels(json, *levels, false); });
    } else {
      json.key(key).null();
    }
  };
  write("at_concurrency", ceiling.at_concurrency);
  write("at_full_batch", ceiling.at_full_batch);
}

std::string_view endpoints_json(JsonWriter& json, const Endpoints& endpoints) {
  return document(json, "endpoints", [&] {
    json.key("servers").objects(endpoints.frame.servers, write_server_identity);
    json.key("ceilings").objects(endpoints.ceilings, write_ceiling);
    json.key("not_found").objects(endpoints.others(), [&](JsonWriter&, const auto& entry) {
      json.key("pid").integer(entry.first->pid);
      json.key("command").text(entry.first->command);
      json.key("reason").text(entry.second);
    });
    json.key("sources").objects(endpoints.frame.sources, write_source_status);
  });
}

}  // namespace gpusol
