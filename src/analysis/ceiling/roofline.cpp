#include "analysis/ceiling/roofline.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "model/metric.hpp"

namespace gpusol {
namespace {

double peak_flops(const Datasheet& gpu, Storage storage) {
  const std::array tflops{gpu.bf16_tflops, gpu.bf16_tflops / 2, gpu.fp8_tflops, gpu.int8_tops,
                          gpu.fp4_tflops};
  const double own = tflops.at(static_cast<std::size_t>(type_of(storage).arithmetic));
  return (own > 0 ? own : gpu.bf16_tflops) * 1e12;
}

/// Of the weights that are not routed experts.
double weight_copies(const Deployment& d) { return d.parallel == Parallel::Tensor ? 1 : d.gpus; }

double cache_copies(const Deployment& d, const LayerGroup& group) {
  return d.parallel == Parallel::Tensor && group.kv_heads > 0 ? std::max(1.0, d.gpus / group.kv_heads) : 1;
}

// An all-reduce goes round each machine, and then each GPU exchanges its part with the other machines. Spread
// experts send each token to wherever they are.
double link_s_of_token(const Deployment& d) {
  const double local = std::min(d.gpus, d.cluster.machine_gpus);
  const double machines = std::ceil(d.gpus / local);
  const double bytes = 2 * 2 * d.model.shape.hidden / weight_copies(d);
  const double across = (machines - 1) / machines * bytes / (d.parallel == Parallel::Tensor ? local : 1);
  return ((local - 1) / local * bytes / (d.gpu.link_gb_per_s * 1e9)) +
         (across / (d.cluster.network_gb_per_s * 1e9));
}

void name_bound(LevelEstimate& estimate, const Level& level) {
  std::map<std::string_view, double> bounds;
  std::map<std::string_view, double> parts;
  for (const Step& step : estimate.steps) {
    const auto add = [&](std::string_view bound, std::string_view part, double seconds) {
      bounds[bound] += step.share * seconds;
      parts[part] += step.share * seconds;
    };
    for (const Term& term : step.terms) {
      const auto [compute_s, memory_s] = std::pair{term.compute_s_at(level), term.memory_s_at(level)};
      add(compute_s > memory_s ? "compute" : "memory", term.name, std::max(compute_s, memory_s));
    }
    add("links", "all-reduces", step.link_s_at(level));
    add("overhead", "overhead", step.overhead_s_at(level));
  }
  const auto seconds = &decltype(parts)::value_type::second;
  const auto& largest = *std::ranges::max_element(parts, {}, seconds);
  estimate.bound = std::ranges::max_element(bounds, {}, seconds)->first;
  estimate.largest_part = largest.first;
  estimate.largest_part_pct = 100 * largest.second / estimate.step_s;
}

LevelEstimate estimate_of(const Deployment& d, const Traffic& traffic, const Level& level, double room) {
  LevelEstimate result{.batch = room, .batch_limit = "kv-cache"};
  const auto limit = [&](Reading max, std::string_view name) {
    if (!max || *max > result.batch) return;
    result.batch = *max;
    result.batch_limit = name;
  };
  limit(level.max_batch * d.replicas * weight_copies(d), "max-batch");
  limit(d.max_batch, "max-batch");
  limit(traffic.concurrency, "concurrency");

  const double working = std::min(d.replicas, result.batch);
  const double batch = result.batch / working;
  const double with_prompts = std::min(1.0, batch / traffic.output_len);
  const StepModel model{d, traffic};
  result.steps = {model.step(batch, batch * traffic.input_len / (traffic.output_len * with_prompts))};
  result.steps.front().share = with_prompts;
  if (with_prompts < 1) result.steps.emplace_back(model.step(batch, 0)).share = 1 - with_prompts;

  double compute_s = 0;
  double memory_s = 0;
  for (const Step& step : result.steps) {
    result.step_s += step.share * step.seconds_at(level);
    compute_s += step.share * step.total(&Term::compute_s);
    memory_s += step.share * step.total(&Term::memory_s);
  }
  result.output_tokens_per_s = result.batch / result.step_s;
  result.compute_sol_pct = 100 * compute_s / result.step_s * working / d.replicas;
  result.memory_sol_pct = 100 * memory_s / result.step_s * working / d.replicas;
  name_bound(result, level);
  return result;
}

}  // namespace

double Step::seconds_at(const Level& level) const {
  double seconds = overhead_s_at(level) + link_s_at(level);
  for (const Term& term : terms) seconds += std::max(term.compute_s_at(level), term.memory_s_at(level));
  return seconds;
}

double Step::total(double Term::* figure) const {
  return std::ranges::fold_left(terms | std::views::transform(figure), 0.0, std::plus{});
}

StepModel::StepModel(const Deployment& d, const Traffic& traffic)
    : gpu_{d.gpu},
      gpus_{d.gpus},
      attention_groups_{weight_copies(d)},
      traffic_{traffic},
      empty_{.share = 1},
      has_small_experts_{d.model.shape.experts >= many_experts} {
  const ModelShape& s = d.model.shape;
  const double passes = passes_of(s);
  const double sublayers = passes * (s.sublayers > 0 ? s.sublayers : 2 * s.layers);
  empty_.layers = sublayers / 2;
  empty_.all_reduce_latency_s = d.gpus > d.cluster.machine_gpus ? network_all_reduce_s : all_reduce_s;
  if (d.gpus > 1) {
    empty_.all_reduces = sublayers;
    link_s_ = sublayers * link_s_of_token(d);
  }

  const WeightCounts weights = count_weights(s);
  double reachable = 0;  // Experts for images are not.
  for (const LayerGroup& group : layers_of(s))
    reachable += group.kind == LayerKind::Experts && group.active_weights > 0 ? group.weights : 0;
  if (reachable > 0) routed_share_ = weights.active_experts / reachable;
  for (const StoredWeights& part : stored_weights(d.model)) {
    if (part.role == WeightRole::Experts && weights.experts > 0) {
      add_flops(experts_, 2 * passes * part.count * weights.active_experts / weights.experts, part.storage);
      experts_.bytes += passes * part.bytes * reachable / weights.experts;
    } else if (part.role != WeightRole::Embedding) {
      const bool is_head = part.role == WeightRole::Head;
      Work& work = is_head ? head_ : dense_;
      add_flops(work, 2 * (is_head ? 1 : passes) * part.count, part.storage);
      work.bytes += (is_head ? 1 : passes) * part.bytes * weight_copies(d);
    }
  }
  add_caches(d);
}

void StepModel::add_caches(const Deployment& d) {
  const double input = traffic_.input_len;
  const Storage plain = plain_storage(d.model);
  for (const LayerGroup& group : layers_of(d.model.shape)) {
    const double layers = group.count * passes_of(d.model.shape);
    const double bytes = position_bytes(group, d.model.kv) * cache_copies(d, group);
    const Storage storage = type_of(d.model.kv).bytes <= 1 || group.kv_bytes > 0 ? Storage::Fp8 : plain;
    const double decoded = layers * mean_positions(read_limit(group), input, input + traffic_.output_len);
    const double prompted =
        layers * mean_positions(read_limit(group), input * (1 - traffic_.computed_share), input);
    add_flops(decode_, decoded * group.decode_flops, storage);
    decode_.bytes += decoded * bytes;
    add_flops(prefill_, prompted * group.prefill_flops, storage);
    prefill_.bytes += layers * (1 - group.borrows_cache) * bytes;
    add_flops(state_, layers * group.state_flops, plain);
    state_.bytes += 2 * layers * group.state_bytes;  // A step reads each request's state, and writes it back.
  }
}

void StepModel::add_flops(Work& work, double flops, Storage storage) const {
  work.flops += flops;
  work.seconds += flops / peak_flops(gpu_, storage);
}

Term StepModel::term(std::string_view name, const Work& work, double times, double bytes) const {
  const double speed_up = work.flops > 0 ? work.flops / work.seconds / peak_flops(gpu_, Storage::Bf16) : 1;
  return {.name = name,
          .flops = work.flops * times,
          .bytes = bytes,
          .compute_s = work.seconds * times / gpus_,
          .memory_s = bytes / (gpu_.dram_gb_per_s * 1e9) / gpus_,
          .peak_doublings = speed_up > 1.001 ? std::log2(speed_up) : 0};
}

Step StepModel::step(double decoding, double prompt_tokens) const {
  const double computed = prompt_tokens * traffic_.computed_share;
  const double tokens = decoding + computed;
  Step step = empty_;
  step.decoding = decoding;
  step.prompt_tokens = computed;
  step.link_s = link_s_ * tokens;
  step.terms = {term("dense weights", dense_, tokens, dense_.bytes),
                term("experts", experts_, tokens, experts_.bytes * (1 - std::pow(1 - routed_share_, tokens))),
                term("output head", head_, decoding + (prompt_tokens / traffic_.input_len), head_.bytes),
                term("decode attention", decode_, decoding, decoding * decode_.bytes),
                term("prefill attention", prefill_, computed, computed * prefill_.bytes),
                term("recurrent state", state_, tokens, decoding * state_.bytes)};
  step.terms[1].has_small_experts = has_small_experts_;
  return step;
}

Step StepModel::uneven_step(double decoding, double prompt_tokens, double piece) const {
  const Step even = step(decoding, prompt_tokens);
  if (attention_groups_ == 1) return even;
  Step busiest = step(std::max(decoding, attention_groups_),
                      std::max(prompt_tokens, attention_groups_ * std::min(prompt_tokens, piece)));
  busiest.terms[1] = even.terms[1];  // The experts are spread over all.
  busiest.decoding = decoding;
  return busiest;
}

Footprint footprint_of(const Deployment& d, const Traffic& traffic) {
  const double memory_bytes = d.gpus * d.gpu.memory_gb * gibibyte;
  Footprint result{.usable_bytes = memory_bytes * usable_memory_share};
  for (const StoredWeights& part : stored_weights(d.model))
    result.weight_bytes += part.bytes * (part.role == WeightRole::Experts ? 1 : weight_copies(d));
  result.weight_bytes *= compare_with_files(d.model).factor;

  double token_bytes = 0;
  double state_bytes = 0;
  for (const LayerGroup& group : layers_of(d.model.shape)) {
    const double layers = group.count * passes_of(d.model.shape);
    const double bytes =
        layers * (1 - group.borrows_cache) * position_bytes(group, d.model.kv) * cache_copies(d, group);
    token_bytes += bytes;
    state_bytes += layers * group.state_bytes;
    result.request_bytes +=
        bytes * mean_positions(group.window, traffic.input_len, traffic.input_len + traffic.output_len);
  }
  result.request_bytes += state_bytes;
  result.kv_capacity_bytes = result.usable_bytes - result.weight_bytes;
  // With sliding windows, a server's count of tokens is not for every layer, and can be far too high. With
  // recurrent layers, engines count in ways that say too little.
  if (d.kv_capacity_tokens && state_bytes == 0) {
    result.kv_capacity_bytes =
        std::min(*d.kv_capacity_tokens / d.replicas * token_bytes, memory_bytes - result.weight_bytes);
  }
  return result;
}

std::optional<Ceiling> ceiling_of(const Deployment& deployment, const Traffic& traffic) {
  const Footprint footprint = footprint_of(deployment, traffic);
  const double room = deployment.replicas * std::floor(footprint.kv_capacity_bytes / footprint.request_bytes);
  if (room < 1) return std::nullopt;
  return Ceiling{estimate_of(deployment, traffic, attainable_level, room),
                 estimate_of(deployment, traffic, typical_level, room)};
}

}  // namespace gpusol
