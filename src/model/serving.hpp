#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"

// Language models, and the servers that run them.
namespace gpusol {

/// How weights, or the values of a KV cache, are stored.
enum class Storage : std::uint8_t { Bf16, Fp32, Fp8, Int8, W8a16, Int4, W4a8, Nvfp4, Mxfp4 };

/// The unit that multiplies them, where the GPU has it.
enum class Arithmetic : std::uint8_t { Bf16, Tf32, Fp8, Int8, Fp4 };

struct StorageType {
  std::string_view name;
  double bytes;  ///< For each value, with its share of the scales.
  Arithmetic arithmetic;
};

inline constexpr auto storage_types = std::to_array<StorageType>({
    {"bf16", 2, Arithmetic::Bf16},
    {"fp32", 4, Arithmetic::Tf32},
    {"fp8", 1, Arithmetic::Fp8},
    {"int8", 1, Arithmetic::Int8},
    {"w8a16", 1, Arithmetic::Bf16},
    {"int4", 0.5 + (2.5 / 128), Arithmetic::Bf16},
    {"w4a8", 0.5 + (2.5 / 128), Arithmetic::Fp8},
    {"nvfp4", 0.5 + (1.0 / 16), Arithmetic::Fp4},
    {"mxfp4", 0.5 + (1.0 / 32), Arithmetic::Fp4},
});

constexpr const StorageType& type_of(Storage storage) {
  return storage_types.at(static_cast<std::size_t>(storage));
}

/// By its own name, or one that servers use, such as "float16", "fp8_e4m3" or "awq". In lower case.
std::optional<Storage> storage_named(std::string_view name);

/// A decoder-only transformer. 0 stands for a part that it lacks.
struct ModelShape {
  double hidden = 0, layers = 0, vocabulary = 0;
  double heads = 0, kv_heads = 0, head_size = 0;
  double mlp_width = 0, mlp_matrices = 3;
  double expert_layers = 0, experts = 0, experts_per_token = 0, expert_width = 0, shared_expert_width = 0;
  double window = 0, window_layers = 0;
  double q_rank = 0, kv_rank = 0, nope_size = 0, rope_size = 0, value_size = 0;  ///< Of latent attention.
  double embeddings = 2;  ///< 1 when the output head is the input embedding.
  double positions = 0;   ///< That have learned embeddings.
};

struct ShapeField {
  std::string_view key;
  double ModelShape::* field;
};

inline constexpr auto shape_fields = std::to_array<ShapeField>({
    {"hidden", &ModelShape::hidden},
    {"layers", &ModelShape::layers},
    {"vocabulary", &ModelShape::vocabulary},
    {"heads", &ModelShape::heads},
    {"kv_heads", &ModelShape::kv_heads},
    {"head_size", &ModelShape::head_size},
    {"mlp_width", &ModelShape::mlp_width},
    {"mlp_matrices", &ModelShape::mlp_matrices},
    {"expert_layers", &ModelShape::expert_layers},
    {"experts", &ModelShape::experts},
    {"experts_per_token", &ModelShape::experts_per_token},
    {"expert_width", &ModelShape::expert_width},
    {"shared_expert_width", &ModelShape::shared_expert_width},
    {"window", &ModelShape::window},
    {"window_layers", &ModelShape::window_layers},
    {"q_rank", &ModelShape::q_rank},
    {"kv_rank", &ModelShape::kv_rank},
    {"nope_size", &ModelShape::nope_size},
    {"rope_size", &ModelShape::rope_size},
    {"value_size", &ModelShape::value_size},
    {"embeddings", &ModelShape::embeddings},
    {"positions", &ModelShape::positions},
});
static_assert(sizeof(ModelShape) == shape_fields.size() * sizeof(double));

/// Whether a model could have that shape. The arithmetic is safe on one that does.
bool is_possible(const ModelShape& shape);

struct Model {
  ModelShape shape;
  Storage weights = Storage::Bf16, kv = Storage::Bf16;
  bool only_experts_quantized = false;
};

/// What a server was started with, as far as that is known.
struct ServerSettings {
  std::optional<Model> model;
  std::optional<Storage> weights, kv;  ///< Where the server overrides the model's.
  Reading tensor_parallel, pipeline_parallel, data_parallel;
  Reading max_batch;           ///< For each replica.
  Reading kv_capacity_tokens;  ///< Over all replicas.
  bool speculative = false;
  bool dp_attention = false;  ///< SGLang's replicas then share their experts, as vLLM's always do.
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
  std::string problem;        ///< Why it has no readings, and the fix.
  std::string model_problem;  ///< Why the settings have no model.
  ServerSettings settings;
  ServerReadings readings;
  Reading typical_tokens_per_s;  ///< At full batch. Only from Prometheus, which has this in place of the
                                 ///< settings.
};

}  // namespace gpusol
