#include "sources/engines/server_totals.hpp"

#include <ranges>

#include "base/strings.hpp"

namespace gpusol {
namespace {

using T = ServerTotals;

constexpr auto prefixes =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"vllm:", "vllm"},
                                                                  {"sglang:", "sglang"},
                                                                  {"sglang_", "sglang"},
                                                                  {"trtllm_", "trtllm"},
                                                                  {"tgi_", "tgi"},
                                                                  {"llamacpp:", "llama.cpp"}});

struct Source {
  Reading T::* field;
  std::string_view
      names;  ///< Of which the first that is there counts. Some releases have an old one beside the new.
};

constexpr auto sources = std::to_array<Source>({
    {&T::prompt_tokens, "realtime_prefill prompt_tokens_total request_input_length_sum"},
    {&T::output_tokens,
     "realtime_decode generation_tokens_total request_generated_tokens_sum tokens_predicted_total"},
    {&T::preemptions, "num_preemptions_total num_retracted_requests_total"},
    {&T::ended_requests,
     "request_prompt_tokens_count request_generated_tokens_count num_requests_total request_success_total "
     "e2e_request_latency_seconds_count"},
    {&T::ended_prompt_tokens, "request_prompt_tokens_sum request_input_length_sum prompt_tokens_total"},
    {&T::ended_output_tokens,
     "request_generation_tokens_sum request_generated_tokens_sum generation_tokens_total"},
    {&T::cache_hits,
     "prompt_tokens_not_computed prefix_cache_hits_total gpu_prefix_cache_hits_total cached_tokens_total "
     "prompt_cached_tokens_total"},
    {&T::cache_queries,
     "prompt_tokens_by_source_total prefix_cache_queries_total gpu_prefix_cache_queries_total "
     "prompt_tokens_total"},
    {&T::first_token_s, "time_to_first_token_seconds_sum"},
    {&T::first_tokens, "time_to_first_token_seconds_count"},
    {&T::later_token_s,
     "inter_token_latency_seconds_sum time_per_output_token_seconds_sum "
     "request_mean_time_per_token_duration_sum tokens_predicted_seconds_total"},
    {&T::later_tokens,
     "inter_token_latency_seconds_count time_per_output_token_seconds_count "
     "request_mean_time_per_token_duration_count tokens_predicted_total"},
    {&T::running, "num_requests_running num_running_reqs batch_current_size requests_processing"},
    {&T::waiting, "num_requests_waiting num_queue_reqs queue_size requests_deferred"},
    {&T::paused, "num_retracted_reqs num_paused_requests"},
    {&T::kv_share,
     "kv_cache_usage_perc gpu_cache_usage_perc token_usage full_token_usage kv_cache_utilization "
     "kv_cache_usage_ratio"},
    {&T::kv_capacity_tokens, "kv_cache_size_tokens max_total_num_tokens"},
    {&T::drafts, "spec_decode_num_draft_tokens_total spec_accept_length speculation_enabled"},
});

// Engines have up to 40, and a meter keeps a minute of them.
constexpr std::size_t max_buckets = 200;

constexpr std::string_view first_token_bucket_names = "time_to_first_token_seconds_bucket";
constexpr std::string_view later_token_bucket_names =
    "inter_token_latency_seconds_bucket time_per_output_token_seconds_bucket "
    "request_mean_time_per_token_duration_bucket";

constexpr std::string_view other_names =
    "realtime_tokens_total kv_cache_max_blocks kv_cache_tokens_per_block cache_config_info "
    "kv_cache_config_info "
    "model_config_info parallel_config_info speculative_config_info max_batch_size_static";

std::string_view without_prefix(std::string_view name) {
  for (const auto prefix : prefixes | std::views::keys) take_prefix(name, prefix);
  return name;
}

std::string_view label(const Labels& labels, std::string_view name) {
  const auto found = labels.find(name);
  return found != labels.end() ? std::string_view{found->second} : std::string_view{};
}

Reading count_in(const Labels& labels, std::string_view name) {
  const double count = to_number(label(labels, name)).value_or(0);
  return count >= 1 && count < 1e15 ? count : Reading{};
}

Reading sum_of_values(std::span<const Reading> values) {
  return values.empty() ? Reading{} : std::ranges::fold_left(values, Reading{0.0}, std::plus{});
}

Reading largest_of_values(std::span<const Reading> values) {
  return values.empty() ? Reading{}
                        : std::ranges::max(values, {}, [](Reading value) { return value.value_or(0); });
}

ServerTotals totals_of_scrape(std::string_view text, bool takes_bare_names) {
  TotalsBuilder builder;
  while (!text.empty()) {
    const auto line = trim(take_until(text, '\n'));
    const auto name = line.substr(0, line.find_first_of("{ "));
    if ((!takes_bare_names && engine_of_metric(name).empty()) || !TotalsBuilder::knows(name)) continue;
    if (const auto sample = parse_exposition_line(line)) {
      const auto value = to_number(sample->value);
      builder.add(name, sample->labels, value ? Reading{*value} : Missing::OutOfRange);
    }
  }
  return builder.finish();
}

}  // namespace

std::string_view engine_of_metric(std::string_view name) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](const auto& entry) { return name.starts_with(entry.first); });
  return found != prefixes.end() ? found->second : std::string_view{};
}

bool TotalsBuilder::knows(std::string_view name) {
  static const auto known = [] {
    std::vector<std::string_view> names;
    for (const auto list : {other_names, first_token_bucket_names, later_token_bucket_names})
      names.append_range(split(list, ' '));
    for (const Source& source : sources) names.append_range(split(source.names, ' '));
    std::ranges::sort(names);
    return names;
  }();
  return std::ranges::binary_search(known, without_prefix(name));
}

void TotalsBuilder::add_settings(std::string_view name, const Labels& labels) {
  if (name.ends_with("cache_config_info")) {
    settings_.kv = storage_named(lower_case(label(labels, "cache_dtype")));
    // Each of vLLM's engines gives the blocks of all, but only its own tokens.
    settings_.kv_capacity_tokens =
        count_in(labels, "num_gpu_blocks").times(count_in(labels, "block_size").value_or(0));
    if (const Reading tokens = count_in(labels, "kv_cache_size_tokens"))
      series_["kv_cache_size_tokens"][labels] = tokens;
  } else if (name == "parallel_config_info") {
    settings_.tensor_parallel = count_in(labels, "tensor_parallel_size");
    settings_.pipeline_parallel = count_in(labels, "pipeline_parallel_size");
  } else if (name == "model_config_info") {
    settings_.quantization = lower_case(label(labels, "quantization"));
    if (const auto model = label(labels, "model"); !model.empty()) settings_.model_name = model;
  } else if (!equals_ignoring_case(label(labels, "spec_enabled"), "false")) {
    series_["speculation_enabled"][{}] = 1.0;
  }
}

void TotalsBuilder::add(std::string_view name, const Labels& labels, Reading value) {
  if (settings_.engine.empty()) settings_.engine = engine_of_metric(name);
  if (settings_.model_name.empty()) settings_.model_name = label(labels, "model_name");
  if (settings_.role == EngineRole::Both) settings_.role = engine_role_named(label(labels, "engine_type"));
  name = without_prefix(name);
  if (name.ends_with("_config_info")) {
    add_settings(name, labels);
    return;
  }
  if (value.value_or(0) < 0) value = Missing::OutOfRange;
  if (name == "realtime_tokens_total")
    name = label(labels, "mode") == "decode" ? "realtime_decode" : "realtime_prefill";
  // The other sources are the prefix cache and other instances.
  if (name == "prompt_tokens_by_source_total")
    series_["prompt_tokens_not_computed"][labels] = label(labels, "source") == "local_compute" ? 0.0 : value;
  Labels own = labels;
  for (const auto* rank : {"tp_rank", "pp_rank", "moe_ep_rank"}) own.erase(rank);
  Reading& kept = series_[std::string{name}].try_emplace(std::move(own), value).first->second;
  // A rank that does not report may still list a zero.
  if (value.value_or(0) > kept.value_or(0)) kept = value;
}

std::vector<Reading> TotalsBuilder::values_of(std::string_view name) const {
  const auto found = series_.find(name);
  if (found == series_.end()) return {};
  // SGLang's gauges give the total under an empty priority, beside the parts. Its counters have only parts.
  const bool is_gauge = !name.ends_with("_total") && !name.ends_with("_sum") && !name.ends_with("_count") &&
                        !name.starts_with("realtime");
  std::vector<Reading> values;
  for (const auto& [labels, value] : found->second) {
    if (is_gauge && !label(labels, "priority").empty()) {
      Labels of_total = labels;
      of_total["priority"].clear();
      if (found->second.contains(of_total)) continue;
    }
    values.push_back(value);
  }
  return values;
}

Buckets TotalsBuilder::buckets_of(std::string_view names) const {
  auto found = series_.end();
  while (found == series_.end() && !names.empty()) found = series_.find(take_until(names, ' '));
  if (found == series_.end()) return {};
  std::map<double, double> counts;
  for (const auto& [labels, count] : found->second) {
    std::string_view text = label(labels, "le");
    take_prefix(text, "+");
    const double bound = to_number(text).value_or(-1);
    if (!count || std::isnan(bound) || bound < 0 || counts.size() > max_buckets) return {};
    counts[bound] += *count;
  }
  return {counts.begin(), counts.end()};
}

void TotalsBuilder::add_capacity(ServerTotals& totals) const {
  if (totals.kv_capacity_tokens == 0.0) totals.kv_capacity_tokens = {};
  const std::vector<Reading> blocks = values_of("kv_cache_max_blocks");
  if (const Reading block = largest_of_values(values_of("kv_cache_tokens_per_block")))
    totals.kv_capacity_tokens = sum_of_values(blocks).times(*block);
  // TensorRT-LLM has a cache for each rank only with data-parallel attention.
  if (blocks.size() > 1) totals.attention_ranks = static_cast<double>(blocks.size());
  if (const Reading limit = largest_of_values(values_of("max_batch_size_static")); limit.value_or(0) >= 1)
    totals.max_batch = limit;
}

ServerTotals TotalsBuilder::finish() const {
  ServerTotals totals = settings_;
  // A table of bare names is from vLLM, whose names they are.
  if (totals.engine.empty() && !series_.empty()) totals.engine = "vllm";
  for (const Source& source : sources) {
    const auto names = split(source.names, ' ');
    const auto name =
        std::ranges::find_if(names, [this](std::string_view other) { return series_.contains(other); });
    if (name == names.end()) continue;
    const std::vector<Reading> values = values_of(*name);
    const auto count = static_cast<double>(values.size());
    totals.*source.field = sum_of_values(values).times(source.field == &T::kv_share ? 1 / count : 1);
    if (source.field == &T::running) totals.engines = count;
  }
  add_capacity(totals);
  totals.first_token_buckets = buckets_of(first_token_bucket_names);
  totals.later_token_buckets = buckets_of(later_token_bucket_names);
  totals.counts_each_step = totals.engine == "vllm" || series_.contains("realtime_decode");
  totals.ended_include_running =
      totals.engine == "vllm" && !series_.contains("request_generation_tokens_sum");
  return totals;
}

ServerTotals parse_server_scrape(std::string_view text) {
  ServerTotals totals = totals_of_scrape(text, false);
  if (!totals.engine.empty() || !rest_of_line(text, "num_requests_running")) return totals;
  totals = totals_of_scrape(text, true);
  totals.engine = "nim";
  return totals;
}

}  // namespace gpusol
