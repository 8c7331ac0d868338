#pragma once

#include <map>

#include "model/serving.hpp"
#include "sources/engines/histogram.hpp"
#include "sources/prometheus/exposition.hpp"

namespace gpusol {

/// What one look at a server's metrics gives, under the names of all engines and versions.
struct ServerTotals {
  std::string engine;  ///< Empty when no metric has a known prefix.
  std::string model_name;

  // Since the server started.
  Reading prompt_tokens, output_tokens, preemptions;
  Reading ended_requests, ended_prompt_tokens, ended_output_tokens;
  Reading cache_hits, cache_queries;
  Reading first_token_s, first_tokens, later_token_s, later_tokens;
  Buckets first_token_buckets, later_token_buckets;
  bool counts_each_step = false;  ///< Else tokens count only when their request ends.
  bool ended_include_running = false;

  Reading running, waiting, paused, kv_share;
  Reading kv_capacity_tokens, engines, drafts;
  std::optional<Storage> kv;
  EngineRole role = EngineRole::Both;

  // From TensorRT-LLM's *_config_info and its limits.
  Reading tensor_parallel, pipeline_parallel, attention_ranks, max_batch;
  std::string quantization;
};

/// Gathers samples of metrics, in any order.
class TotalsBuilder {
 public:
  /// Whether the name, with or without an engine's prefix, is of use.
  static bool knows(std::string_view name);

  void add(std::string_view name, const Labels& labels, Reading value);
  [[nodiscard]] ServerTotals finish() const;

 private:
  void add_settings(std::string_view name, const Labels& labels);
  [[nodiscard]] std::vector<Reading> values_of(std::string_view name) const;
  [[nodiscard]] Buckets buckets_of(std::string_view names) const;
  void add_capacity(ServerTotals& totals) const;

  ServerTotals settings_;  ///< Only what labels say.
  /// By name, and then by the labels that tell a series from a mere copy.
  std::map<std::string, std::map<Labels, Reading>, std::less<>> series_;
};

/// The engine whose prefix the metric's name has, or nothing.
std::string_view engine_of_metric(std::string_view name);

/// From Prometheus's text format. Where no name has an engine's prefix, vLLM's bare names are NIM's.
ServerTotals parse_server_scrape(std::string_view text);

}  // namespace gpusol
