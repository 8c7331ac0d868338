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
     "prefix_cache_hits_total gpu_prefix_cache_hits_total cached_tokens_total prompt_cached_tokens_total"},
    {&T::cache_queries, "prefix_cache_queries_total gpu_prefix_cache_queries_total prompt_tokens_total"},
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
    {&T::kv_capacity_tokens, "cache_config_info max_total_num_tokens"},
    {&T::drafts, "spec_decode_num_draft_tokens_total spec_accept_length"},
});

constexpr auto other_names = std::to_array<std::string_view>(
    {"realtime_tokens_total", "kv_cache_max_blocks", "kv_cache_tokens_per_block"});

std::string_view without_prefix(std::string_view name) {
  for (const auto prefix : prefixes | std::views::keys) take_prefix(name, prefix);
  return name;
}

std::string_view label(const Labels& labels, std::string_view name) {
  const auto found = labels.find(name);
  return found != labels.end() ? std::string_view{found->second} : std::string_view{};
}

Reading tokens_in_cache(const Labels& labels) {
  const auto count = [&](std::string_view name) { return to_number(label(labels, name)).value_or(0); };
  const double tokens = count("kv_cache_size_tokens") > 0 ? count("kv_cache_size_tokens")
                                                          : count("block_size") * count("num_gpu_blocks");
  return tokens > 0 ? tokens : Reading{};
}

}  // namespace

std::string_view engine_of_metric(std::string_view name) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](const auto& entry) { return name.starts_with(entry.first); });
  return found != prefixes.end() ? found->second : std::string_view{};
}

bool TotalsBuilder::knows(std::string_view name) {
  static const auto known = [] {
    std::vector<std::string_view> names{std::from_range, other_names};
    for (const Source& source : sources) names.append_range(split(source.names, ' '));
    std::ranges::sort(names);
    return names;
  }();
  return std::ranges::binary_search(known, without_prefix(name));
}

void TotalsBuilder::add(std::string_view name, const Labels& labels, Reading value) {
  if (engine_.empty()) engine_ = engine_of_metric(name);
  if (model_name_.empty()) model_name_ = label(labels, "model_name");
  name = without_prefix(name);
  if (value.value_or(0) < 0) value = Missing::OutOfRange;
  if (name == "realtime_tokens_total")
    name = label(labels, "mode") == "decode" ? "realtime_decode" : "realtime_prefill";
  if (name == "cache_config_info") {
    value = tokens_in_cache(labels);
    kv_type_ = label(labels, "cache_dtype");
  }
  Labels own = labels;
  for (const auto* rank : {"tp_rank", "pp_rank", "moe_ep_rank"}) own.erase(rank);
  Reading& kept = series_[std::string{name}].try_emplace(std::move(own), value).first->second;
  // A rank that does not report may still list a zero.
  if (value.value_or(0) > kept.value_or(0)) kept = value;
}

ServerTotals TotalsBuilder::finish() const {
  const auto sum_of = [this](std::string_view name) {
    const auto found = series_.find(name);
    return found == series_.end()
               ? Reading{}
               : std::ranges::fold_left(found->second | std::views::values, Reading{0.0}, std::plus{});
  };
  // A table of bare names is from vLLM, whose names they are.
  ServerTotals totals{.engine = engine_.empty() && !series_.empty() ? "vllm" : engine_,
                      .model_name = model_name_,
                      .kv = storage_named(kv_type_)};
  for (const Source& source : sources) {
    const auto names = split(source.names, ' ');
    const auto name =
        std::ranges::find_if(names, [this](std::string_view other) { return series_.contains(other); });
    if (name == names.end()) continue;
    const auto count = static_cast<double>(series_.find(*name)->second.size());
    totals.*source.field = sum_of(*name).times(source.field == &T::kv_share ? 1 / count : 1);
    if (source.field == &T::running) totals.engines = count;
  }
  if (const Reading block = sum_of("kv_cache_tokens_per_block"))
    totals.kv_capacity_tokens = sum_of("kv_cache_max_blocks").times(*block);
  totals.counts_each_step = totals.engine == "vllm" || series_.contains("realtime_decode");
  totals.ended_include_running =
      totals.engine == "vllm" && !series_.contains("request_generation_tokens_sum");
  return totals;
}

ServerTotals parse_server_scrape(std::string_view text) {
  TotalsBuilder builder;
  while (!text.empty()) {
    const auto line = trim(take_until(text, '\n'));
    const auto name = line.substr(0, line.find_first_of("{ "));
    if (engine_of_metric(name).empty() || !TotalsBuilder::knows(name)) continue;
    if (const auto sample = parse_exposition_line(line)) {
      const auto value = to_number(sample->value);
      builder.add(name, sample->labels, value ? Reading{*value} : Missing::OutOfRange);
    }
  }
  return builder.finish();
}

}  // namespace gpusol
