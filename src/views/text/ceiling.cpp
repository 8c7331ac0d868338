#include "views/text/ceiling.hpp"

#include <fmt/ranges.h>

#include "views/text/notices.hpp"
#include "views/text/table.hpp"

namespace gpusol {
namespace {

std::string billions(double count) { return fmt::format("{:.4g} billion", count / 1e9); }
std::string milliseconds(double seconds) { return fixed(seconds * 1e3, 3); }

std::string subject_of(const auto& estimate) {
  const Deployment& deployment = estimate.deployment;
  std::string gpus = fmt::format("{} × {}", deployment.gpus, short_gpu_name(estimate.gpu_name));
  if (const Cluster& cluster = deployment.cluster; deployment.gpus > cluster.machine_gpus) {
    gpus += fmt::format(", {} to a machine, with {} GB/s each between machines", cluster.machine_gpus,
                        cluster.network_gb_per_s);
  }
  return model_line(estimate.model_name, deployment.model.shape) + notices_text(estimate.notices) +
         wrapped("GPUs     ", gpus);
}

std::string layers_text(const Model& model) {
  std::map<LayerKind, double> counts;
  for (const LayerGroup& group : layers_of(model.shape)) {
    if (group.active_weights > 0 && group.kind != LayerKind::SharedExperts) counts[group.kind] += group.count;
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(fmt::format("{} {}", count, name_of(kind)));
  const CacheSize cache = cache_size(model);
  std::string text = fmt::to_string(fmt::join(kinds, ", "));
  if (model.shape.repeats > 0) text += fmt::format(", each run {} times", passes_of(model.shape));
  text += fmt::format(". The cache takes {} bytes a token", rounded(cache.token_bytes));
  if (cache.state_bytes > 0) text += fmt::format(", and {} of state a request", byte_size(cache.state_bytes));
  return wrapped("Layers   ", text);
}

std::string what_ifs_text(const ServingEstimate& estimate) {
  TextTable table{{{"What would help", TextTable::Kind::Name},
                   {"Tokens/s"},
                   {"Gain"},
                   {"For each GPU"},
                   {"Time a token"}}};
  const LevelEstimate& now = estimate.ceiling.attainable;
  table.add_row({"no change", rounded(now.output_tokens_per_s), "",
                 rounded(now.output_tokens_per_s / estimate.deployment.gpus),
                 with_unit(now.step_s, Unit::Duration)});
  for (const WhatIf& what_if : estimate.what_ifs) {
    table.add_row({what_if.change, rounded(what_if.output_tokens_per_s),
                   '+' + rounded(std::round(what_if.gain_pct)) + '%', rounded(what_if.tokens_per_s_per_gpu),
                   with_unit(what_if.time_per_token_s, Unit::Duration)});
  }
  return table.render();
}

std::string fit_of(const ServingEstimate& estimate) {
  const Footprint& memory = estimate.footprint;
  const Model& model = estimate.deployment.model;
  const LevelEstimate& best = estimate.ceiling.attainable;
  const double room = std::floor(memory.kv_capacity_bytes / memory.request_bytes);
  std::string batch = fmt::format("{} at once, each with {} tokens in and {} out", rounded(best.batch),
                                  rounded(estimate.traffic.input_len), rounded(estimate.traffic.output_len));
  if (estimate.traffic.concurrency.value_or(0) > best.batch)
    batch += fmt::format(". The rest of the {} wait for room in the KV cache",
                         rounded(estimate.traffic.concurrency));
  return wrapped("Fits     ", fmt::format("The {} weights take {} of the {} that a server can use. The rest "
                                          "holds the {} KV cache of {} at {} each",
                                          type_of(model.weights).name, byte_size(memory.weight_bytes),
                                          byte_size(memory.usable_bytes), type_of(model.kv).name,
                                          counted(static_cast<std::uint64_t>(room), "request"),
                                          byte_size(memory.request_bytes))) +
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
      percent(100 * level.link_share), level.layer_s * 1e6,
      estimate.steps.front().all_reduce_latency_s * 1e6);
  if (level.request_s > 0) {
    terms += fmt::format(
        " Each request adds {:g} µs to a step. That share of arithmetic is multiplied by {} for FP8, by its "
        "square for FP4, and, in a model with {} or more experts, by {}.",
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
  std::vector<std::string> stored;
  for (const StoredWeights& part : stored_weights(deployment.model)) {
    stored.push_back(fmt::format("{} of {} in {}", byte_size(part.bytes),
                                 weight_role_names.at(static_cast<std::size_t>(part.role)),
                                 type_of(part.storage).name));
  }
  return '\n' + wrapped("Shape    ", fmt::to_string(fmt::join(sizes, " "))) +
         wrapped("Stored   ", fmt::to_string(fmt::join(stored, ", "))) +
         wrapped("Weights  ", fmt::format("{} dense, {} in experts, {} in the head, {} in the embedding",
                                          billions(weights.dense), billions(weights.experts),
                                          billions(weights.head), billions(weights.embedding))) +
         wrapped("Peaks    ", fmt::format("TFLOP/s of {} in BF16, {} in FP8, {} in INT8 and {} in FP4; {} "
                                          "GB/s of memory and {} GB/s of link",
                                          gpu.bf16_tflops, gpu.fp8_tflops, gpu.int8_tops, gpu.fp4_tflops,
                                          gpu.dram_gb_per_s, gpu.link_gb_per_s));
}

}  // namespace

std::string model_line(std::string_view name, const ModelShape& shape) {
  const WeightCounts weights = count_weights(shape);
  return wrapped(
      "Model    ",
      fmt::format("{}, {} parameters{}", name, billions(weights.total()),
                  weights.experts > 0 ? fmt::format(" ({} active)", billions(weights.active())) : ""));
}

std::string gpu_list_text(std::span<const NamedDatasheet> gpus) {
  TextTable table{{{"GPU", TextTable::Kind::Name}, {"GB"}, {"GB/s"}, {"Link"}, {"BF16"}, {"FP8"}, {"FP4"}}};
  const auto peak = [](double tflops) { return tflops > 0 ? fixed(tflops, 0) : dash; };
  for (const auto& [name, sheet] : gpus) {
    table.add_row({std::string{short_gpu_name(name)}, fixed(sheet.memory_gb, 0),
                   fixed(sheet.dram_gb_per_s, 0), fixed(sheet.link_gb_per_s, 0), peak(sheet.bf16_tflops),
                   peak(sheet.fp8_tflops), peak(sheet.fp4_tflops)});
  }
  return table.render() + '\n' +
         wrapped(
             "",
             "The link is in GB/s each way, and the arithmetic in dense TFLOP/s. --gpu takes these names in "
             "any case and without the brand. H100 and A100 stand for the SXM cards with 80 GB.");
}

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
  std::string text = subject_of(estimate) + layers_text(estimate.deployment.model) + fit_of(estimate) + '\n' +
                     levels.render() + '\n' + bound_of(attainable);
  if (!estimate.what_ifs.empty()) text += '\n' + what_ifs_text(estimate);
  if (!explains) return text;
  return text + inputs_of(estimate.deployment) + explanation_of("Attainable", attainable, attainable_level) +
         explanation_of("Typical", typical, typical_level);
}

std::string ceiling_text(const TrainingEstimate& estimate, bool explains) {
  const TrainingCost cost = estimate.cost();
  const std::string text =
      subject_of(estimate) +
      wrapped("Memory   ",
              fmt::format("Weights, gradients and Adam's state take {} of {}, before any activation",
                          byte_size(estimate.state_bytes), byte_size(estimate.memory_bytes))) +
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
