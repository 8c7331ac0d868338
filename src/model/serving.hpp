#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "model/language_model.hpp"

// The servers that run language models.
namespace gpusol {

/// What an engine does, where prompts and generation run on different ones.
enum class EngineRole : std::uint8_t { Both, Prefill, Decode };

inline constexpr auto engine_role_names = std::to_array<std::string_view>({"both", "prefill", "decode"});

/// `Both` for any other name.
EngineRole engine_role_named(std::string_view name);

/// What a server was started with, as far as that is known.
struct ServerSettings {
  std::optional<Model> model;
  std::optional<Storage> weights, kv;  ///< Where the server overrides the model's.
  Reading tensor_parallel, pipeline_parallel, data_parallel;
  Reading max_batch;           ///< For each replica.
  Reading kv_capacity_tokens;  ///< Over all replicas.
  bool speculative = false;
  bool dp_attention = false;  ///< SGLang's replicas then share their experts, as vLLM's always do.
  EngineRole role = EngineRole::Both;
};

inline constexpr auto setting_fields = std::to_array<std::pair<std::string_view, Reading ServerSettings::*>>({
    {"tensor_parallel", &ServerSettings::tensor_parallel},
    {"pipeline_parallel", &ServerSettings::pipeline_parallel},
    {"data_parallel", &ServerSettings::data_parallel},
    {"max_batch", &ServerSettings::max_batch},
    {"kv_capacity_tokens", &ServerSettings::kv_capacity_tokens},
});

struct ServerReadings {
  Reading output_tokens_per_s, prompt_tokens_per_s, requests_per_s;
  Reading running_requests, waiting_requests, paused_requests;
  Reading kv_cache_pct, prefix_hit_pct, preemptions_per_s;
  Reading time_to_first_token_s, time_per_token_s;
  Reading input_len, output_len;
  Reading time_to_first_token_p95_s, time_to_first_token_p99_s, time_per_token_p95_s, time_per_token_p99_s;
};

struct Server {
  std::string id;
  std::string engine;
  std::string url;
  std::optional<int> pid;  ///< Of the process that listens.
  std::string workload;
  std::string model_name;
  std::vector<int> gpu_pids;
  std::vector<std::string> gpus;
  bool gpus_assumed = false;  ///< No process shows that it runs on them.
  bool is_named = false;      ///< By --server. A recording does not keep this.
  std::string problem;        ///< Why it has no readings, and the fix.
  std::string model_problem;  ///< Why the settings have no model.
  ServerSettings settings;
  ServerReadings readings;
  Reading typical_tokens_per_s;  ///< At full batch. Only from Prometheus, which has this in place of the
                                 ///< settings.
};

}  // namespace gpusol
