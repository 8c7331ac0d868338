#include "views/text/ceiling.hpp"

#include <fmt/ranges.h>

#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string billions(double count) { return fmt::format("{:.4g} billion", count / 1e9); }
std::string milliseconds(double seconds) { return fixed(seconds * 1e3, 3); }

std::string subject_of(const auto& estimate) {
  const WeightCounts weights = count_weights(estimate.deployment.model.shape);
  return wrapped("Model    ",
                 fmt::format(
                     "{}, {} parameters{}", estimate.model_name, billions(weights.total()),
                     weights.experts > 0 ? fmt::format(" ({} active)", billions(weights.active())) : "")) +
         wrapped("GPUs     ",
                 fmt::format("{} × {}", estimate.deployment.gpus, short_gpu_name(estimate.gpu_name)));
}

std::string fit_of(const ServingEstimate& estimate) {
  const Footprint& memory = estimate.footprint;
  const Model& model = estimate.deployment.model;
  const LevelEstimate& best = estimate.ceiling.attainable;
  const double room = std::floor(memory.kv_capacity_bytes / memory.request_bytes);
  std::string batch = fmt::format("{}, of {} tokens in and {} out", rounded(best.batch),
                                  rounded(estimate.traffic.input_len), rounded(estimate.traffic.output_len));
  if (estimate.traffic.concurrency.value_or(0) > best.batch)
    batch += fmt::format(". The rest of the {} wait for cache", rounded(estimate.traffic.concurrency));
  return wrapped("Fits     ",
                 fmt::format(
                     "{} weights take {} of {} usable. The rest holds the {} KV cache of {} at {} each",
                     type_of(model.weights).name, byte_size(memory.weight_bytes),
                     byte_size(memory.usable_bytes), type_of(model.kv).name,
                     counted(static_cast<std::uint64_t>(room), "request"), byte_size(memory.request_bytes))) +
         wrapped("Batch    ", batch);
}

std::string bound_of(const LevelEstimate& estimate) {
  std::string_view limit = estimate.bound == "memory" ? "Memory bandwidth" : "Arithmetic";
  if (estimate.bound == "links") limit = "The link between the GPUs";
  if (estimate.bound == "overhead") limit = "The overhead of small kernels";
  return wrapped("", fmt::format("{} is the limit. The largest part of a step is {}, at {}.", limit,
                                 estimate.largest_part, percent(estimate.largest_part_pct)));
}

std::string step_table(const Step& step, const Level& level) {
  TextTable table{
      {{"Part", TextTable::Kind::Name}, {"GFLOP"}, {"GB"}, {"Compute ms"}, {"Memory ms"}, {"Takes ms"}}, 2};
  for (const Term& term : step.terms) {
    if (term.bytes == 0) continue;
    const auto [compute_s, memory_s] = std::pair{term.compute_s_at(level), term.memory_s_at(level)};
    table.add_row({std::string{term.name}, fixed(term.flops / 1e9, 1), fixed(term.bytes / 1e9, 2),
                   milliseconds(compute_s), milliseconds(memory_s),
                   milliseconds(std::max(compute_s, memory_s))});
  }
  table.add_row({fmt::format("overhead, {} layers", step.layers), "", "", "", "",
                 milliseconds(step.overhead_s_at(level))});
  if (step.all_reduces > 0)
    table.add_row({fmt::format("{} all-reduces", step.all_reduces), "", "", "", "",
                   milliseconds(step.link_s_at(level))});
  table.add_row({"the step", "", "", "", "", milliseconds(step.seconds_at(level))});
  return wrapped("", fmt::format("{} of the steps decode {} requests and take in {} prompt tokens:",
                                 percent(100 * step.share), rounded(step.decoding),
                                 rounded(step.prompt_tokens))) +
         table.render();
}

std::string explanation_of(std::string_view name, const LevelEstimate& estimate, const Level& level) {
  std::string terms = fmt::format(
      "{}: {} of peak arithmetic, {} of bandwidth, {} of the link, {:g} µs a layer and {:g} µs an "
      "all-reduce.",
      name, percent(100 * level.compute_share), percent(100 * level.bandwidth_share),
      percent(100 * level.link_share), level.layer_s * 1e6, all_reduce_s * 1e6);
  if (level.request_s > 0) {
    terms += fmt::format(
        " Each request adds {:g} µs to a step. FP8 keeps {} of that share of arithmetic, FP4 that twice "
        "over, and {} or more experts {}.",
        level.request_s * 1e6, percent(100 * level.narrow_share), many_experts,
        percent(100 * level.small_experts_share));
  }
  std::string text = '\n' + wrapped("", terms);
  for (const Step& step : estimate.steps) text += step_table(step, level);
  return text + fmt::format("{} requests / {} ms = {} tokens/s\n", rounded(estimate.batch),
                            milliseconds(estimate.step_s), rounded(estimate.output_tokens_per_s));
}

std::string inputs_of(const Deployment& deployment) {
  const ModelShape& shape = deployment.model.shape;
  const WeightCounts weights = count_weights(shape);
  const Datasheet& gpu = deployment.gpu;
  std::vector<std::string> sizes;
  for (const auto& [key, field] : shape_fields) {
    if (shape.*field != 0) sizes.push_back(fmt::format("{}={}", key, shape.*field));
  }
  return '\n' + wrapped("Shape    ", fmt::to_string(fmt::join(sizes, " "))) +
         wrapped("Weights  ", fmt::format("{} dense, {} in experts, {} in the head, {} in the embedding",
                                          billions(weights.dense), billions(weights.experts),
                                          billions(weights.head), billions(weights.embedding))) +
         wrapped("Peaks    ", fmt::format("TFLOP/s of {} in BF16, {} in FP8, {} in INT8 and {} in FP4; {} "
                                          "GB/s of memory and {} GB/s of link",
                                          gpu.bf16_tflops, gpu.fp8_tflops, gpu.int8_tops, gpu.fp4_tflops,
                                          gpu.dram_gb_per_s, gpu.link_gb_per_s));
}

}  // namespace

std::string ceiling_text(const ServingEstimate& estimate, bool explains) {
  const auto& [attainable, typical] = estimate.ceiling;
  TextTable levels{{{"Estimate", TextTable::Kind::Name},
                    {"Output tokens/s"},
                    {"Time a token"},
                    {"Compute SOL"},
                    {"Memory SOL"}}};
  for (const auto& [name, level] : {std::pair{"attainable", &attainable}, {"typical", &typical}}) {
    levels.add_row({name, rounded(level->output_tokens_per_s), with_unit(level->step_s, Unit::Duration),
                    percent(level->compute_sol_pct), percent(level->memory_sol_pct)});
  }
  TextTable what_ifs{{{"What would help", TextTable::Kind::Name}, {"Attainable tokens/s"}, {"Gain"}}};
  for (const WhatIf& what_if : estimate.what_ifs)
    what_ifs.add_row({what_if.change, rounded(what_if.output_tokens_per_s),
                      '+' + rounded(std::round(what_if.gain_pct)) + '%'});

  std::string text =
      subject_of(estimate) + fit_of(estimate) + '\n' + levels.render() + '\n' + bound_of(attainable);
  if (!estimate.what_ifs.empty()) text += '\n' + what_ifs.render();
  if (!explains) return text;
  return text + inputs_of(estimate.deployment) + explanation_of("Attainable", attainable, attainable_level) +
         explanation_of("Typical", typical, typical_level);
}

std::string ceiling_text(const TrainingEstimate& estimate, bool explains) {
  const TrainingCost cost = estimate.cost();
  const std::string text =
      subject_of(estimate) +
      wrapped("Cost     ",
              fmt::format("{} GFLOP a token for the weights, and {} for attention over {} tokens",
                          rounded(cost.weight_flops / 1e9), rounded(cost.attention_flops / 1e9),
                          rounded(estimate.sequence_length))) +
      wrapped("MFU      ", fmt::format("{}% at {} tokens/s, of a dense BF16 peak of {} TFLOP/s each",
                                       fixed(estimate.mfu_pct(), 1), rounded(estimate.tokens_per_s),
                                       estimate.deployment.gpu.bf16_tflops));
  return explains ? text + inputs_of(estimate.deployment) : text;
}

}  // namespace gpusol
