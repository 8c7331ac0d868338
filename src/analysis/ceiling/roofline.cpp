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

/// How a deployment stores its parts, and how often.
struct Layout {
  explicit Layout(const Deployment& d)
      : weights{count_weights(d.model.shape)},
        plain{d.model.weights == Storage::Fp32 ? Storage::Fp32 : Storage::Bf16},
        dense{d.model.only_experts_quantized ? plain : d.model.weights},
        copies{d.parallel == Parallel::Tensor ? 1 : d.gpus} {
    const ModelShape& shape = d.model.shape;
    const double kv_copies = shape.kv_rank > 0 ? d.gpus : std::max(1.0, d.gpus / shape.kv_heads);
    position_bytes =
        kv_values(shape) * type_of(d.model.kv).bytes * (d.parallel == Parallel::Tensor ? kv_copies : 1);
    dense_bytes = weights.dense * type_of(dense).bytes * copies;
    expert_bytes = weights.experts * type_of(d.model.weights).bytes;
  }

  WeightCounts weights;
  Storage plain;  ///< Of the head and the embedding, which quantization leaves alone.
  Storage dense;
  double copies;  ///< Of all weights but the routed experts.
  double position_bytes, dense_bytes, expert_bytes;
};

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
  limit(level.max_batch * d.replicas * Layout{d}.copies, "max-batch");
  limit(d.max_batch, "max-batch");
  limit(traffic.concurrency, "concurrency");

  const double working = std::min(d.replicas, result.batch);
  const double batch = result.batch / working;
  const double with_prompts = std::min(1.0, batch / traffic.output_len);
  result.steps = {
      step_of(d, traffic, batch, batch * traffic.input_len / (traffic.output_len * with_prompts))};
  result.steps.front().share = with_prompts;
  if (with_prompts < 1) result.steps.emplace_back(step_of(d, traffic, batch, 0)).share = 1 - with_prompts;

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

Step step_of(const Deployment& d, const Traffic& traffic, double decoding, double prompt_tokens) {
  const ModelShape& s = d.model.shape;
  const Layout layout{d};
  const WeightCounts& weights = layout.weights;
  const auto term = [&](std::string_view name, double flops, double bytes, Storage storage) {
    const double peak = peak_flops(d.gpu, storage);
    return Term{.name = name,
                .flops = flops,
                .bytes = bytes,
                .compute_s = flops / peak / d.gpus,
                .memory_s = bytes / (d.gpu.dram_gb_per_s * 1e9) / d.gpus,
                .peak_doublings = std::max(0.0, std::log2(peak / peak_flops(d.gpu, Storage::Bf16)))};
  };
  const double input = traffic.input_len;
  const double computed = prompt_tokens * traffic.computed_share;
  const double tokens = decoding + computed;
  const double touched = s.experts > 0 ? 1 - std::pow(1 - (s.experts_per_token / s.experts), tokens) : 0;
  const double decoded_positions = decoding * attended_positions(s, input, input + traffic.output_len);
  const double prompt_positions =
      computed * attended_positions(s, input * (1 - traffic.computed_share), input);
  const bool is_latent = s.kv_rank > 0;
  const double decode_flops = 2 * s.heads * (is_latent ? (2 * s.kv_rank) + s.rope_size : 2 * s.head_size);
  const double prefill_flops =
      2 * s.heads * (is_latent ? s.nope_size + s.rope_size + s.value_size : 2 * s.head_size);
  const Storage attention = type_of(d.model.kv).bytes <= 1 ? Storage::Fp8 : layout.plain;

  Step step{.share = 1, .decoding = decoding, .prompt_tokens = computed, .layers = s.layers};
  step.terms = {
      term("dense weights", 2 * weights.dense * tokens, layout.dense_bytes, layout.dense),
      term("experts", 2 * weights.active_experts * tokens, layout.expert_bytes * touched, d.model.weights),
      term("output head", 2 * weights.head * (decoding + (prompt_tokens / input)),
           weights.head * type_of(layout.plain).bytes * layout.copies, layout.plain),
      term("decode attention", decoded_positions * decode_flops, decoded_positions * layout.position_bytes,
           attention),
      term("prefill attention", prompt_positions * prefill_flops, computed * s.layers * layout.position_bytes,
           attention)};
  step.terms[1].has_small_experts = s.experts >= many_experts;
  if (d.gpus > 1) {
    step.all_reduces = 2 * s.layers;
    const double bytes = 2 * (d.gpus - 1) / d.gpus * 2 * tokens / layout.copies * s.hidden;
    step.link_s = step.all_reduces * bytes / (d.gpu.link_gb_per_s * 1e9);
  }
  return step;
}

Footprint footprint_of(const Deployment& d, const Traffic& traffic) {
  const ModelShape& shape = d.model.shape;
  const Layout layout{d};
  const double memory_bytes = d.gpus * d.gpu.memory_gb * gibibyte;
  Footprint result{
      .usable_bytes = memory_bytes * usable_memory_share,
      .weight_bytes =
          layout.dense_bytes + layout.expert_bytes +
          ((layout.weights.head + layout.weights.embedding) * type_of(layout.plain).bytes * layout.copies),
      .request_bytes = attended_positions(shape, traffic.input_len, traffic.input_len + traffic.output_len) *
                       layout.position_bytes};
  result.kv_capacity_bytes = result.usable_bytes - result.weight_bytes;
  // With sliding windows, a server's count of tokens is not for every layer, and can be far too high.
  if (d.kv_capacity_tokens) {
    result.kv_capacity_bytes =
        std::min(*d.kv_capacity_tokens / d.replicas * shape.layers * layout.position_bytes,
                 memory_bytes - result.weight_bytes);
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
