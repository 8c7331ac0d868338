#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// A language model as a list of layers. Nothing here owns memory, since workers send a model as plain bytes.
namespace gpusol {

/// How weights, or the values of a KV cache, are stored.
enum class Storage : std::uint8_t { Bf16, Fp32, Fp8, Int8, W8a16, Int4, W4a8, Nvfp4, Mxfp4, Nvfp4a16 };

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
    {"nvfp4a16", 0.5 + (1.0 / 16), Arithmetic::Bf16},
});

constexpr const StorageType& type_of(Storage storage) {
  return storage_types.at(static_cast<std::size_t>(storage));
}

/// By its own name, or one that servers use, such as "float16", "fp8_e4m3" or "awq". In lower case.
std::optional<Storage> storage_named(std::string_view name);

template <class T, std::size_t Capacity>
class BoundedList {
 public:
  /// False if the list is full.
  constexpr bool add(const T& item) {
    if (size_ == Capacity) return false;
    items_.at(size_++) = item;
    return true;
  }

  [[nodiscard]] constexpr auto begin(this auto& self) { return self.items_.begin(); }
  [[nodiscard]] constexpr auto end(this auto& self) { return self.items_.begin() + self.size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }

 private:
  std::array<T, Capacity> items_{};
  std::size_t size_ = 0;
};

enum class LayerKind : std::uint8_t {
  FullAttention,
  SlidingAttention,
  LatentAttention,
  SparseAttention,
  CompressedAttention,
  Indexer,  ///< Chooses the positions that sparse attention reads.
  LinearAttention,
  StateSpace,
  Convolution,
  Mlp,
  Experts,
  SharedExperts,  ///< With the router: all that every token passes beside the routed experts.
  Embedding,      ///< A table that is looked up, beside that of the tokens.
};

inline constexpr auto layer_kind_names = std::to_array<std::string_view>(
    {"full-attention", "sliding-attention", "latent-attention", "sparse-attention", "compressed-attention",
     "indexer", "linear-attention", "state-space", "convolution", "mlp", "experts", "shared-experts",
     "embedding"});

constexpr std::string_view name_of(LayerKind kind) {
  return layer_kind_names.at(static_cast<std::size_t>(kind));
}

/// Layers that keep the same cache and do the same work on it. 0 stands for what they lack.
struct LayerGroup {
  LayerKind kind = LayerKind::FullAttention;

  // Of the whole group.
  double count = 1;
  double weights = 0;
  double active_weights = 0;  ///< That one token uses.

  // Of each layer.
  double heads = 0;          ///< Tensor parallelism must divide these.
  double kv_heads = 0;       ///< More GPUs than this hold copies of the cache.
  double kv_values = 0;      ///< For each position, in the cache's type.
  double kv_bytes = 0;       ///< For each position, whatever the cache's type.
  double borrows_cache = 0;  ///< 1 if it reads an earlier layer's cache, and keeps none.
  double window = 0;         ///< The most positions that it keeps.
  double selected = 0;       ///< The most positions that a token reads, if that is fewer than it keeps.
  double decode_flops = 0, prefill_flops = 0;  ///< For each position that a token reads.
  double state_bytes = 0;                      ///< For each request, whatever its length.
  double state_flops = 0;                      ///< For each token.

  friend bool operator==(const LayerGroup&, const LayerGroup&) = default;
};

inline constexpr auto layer_fields = std::to_array<std::pair<std::string_view, double LayerGroup::*>>({
    {"count", &LayerGroup::count},
    {"weights", &LayerGroup::weights},
    {"active_weights", &LayerGroup::active_weights},
    {"heads", &LayerGroup::heads},
    {"kv_heads", &LayerGroup::kv_heads},
    {"kv_values", &LayerGroup::kv_values},
    {"kv_bytes", &LayerGroup::kv_bytes},
    {"borrows_cache", &LayerGroup::borrows_cache},
    {"window", &LayerGroup::window},
    {"selected", &LayerGroup::selected},
    {"decode_flops", &LayerGroup::decode_flops},
    {"prefill_flops", &LayerGroup::prefill_flops},
    {"state_bytes", &LayerGroup::state_bytes},
    {"state_flops", &LayerGroup::state_flops},
});

using LayerGroups = BoundedList<LayerGroup, 12>;

/// A decoder-only model. 0 stands for a part that it lacks.
struct ModelShape {
  double hidden = 0, layers = 0, vocabulary = 0;

  // An outline, which is the whole truth only for a model without `groups`, as in older recordings.
  double heads = 0, kv_heads = 0, head_size = 0;
  double mlp_width = 0, mlp_matrices = 3;
  double expert_layers = 0, experts = 0, experts_per_token = 0, expert_width = 0, shared_expert_width = 0;
  double window = 0, window_layers = 0;
  double q_rank = 0, kv_rank = 0, nope_size = 0, rope_size = 0, value_size = 0;  ///< Of latent attention.

  double embeddings = 2;  ///< 1 when the output head is the input embedding.
  double positions = 0;   ///< That have learned embeddings.
  double context = 0;     ///< The most tokens of a request.
  double sublayers = 0;   ///< Each ends in an all-reduce. 0 stands for two in each layer.
  double repeats = 0;     ///< How often a token runs through all layers again.
  LayerGroups groups;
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
    {"context", &ModelShape::context},
    {"sublayers", &ModelShape::sublayers},
    {"repeats", &ModelShape::repeats},
});
static_assert(sizeof(ModelShape) == (shape_fields.size() * sizeof(double)) + sizeof(LayerGroups));

/// Whether a model could have that shape. The arithmetic is safe on one that does.
bool is_possible(const ModelShape& shape);

/// Its groups, or else those that its outline stands for.
LayerGroups layers_of(const ModelShape& shape);

enum class WeightRole : std::uint8_t { Dense, Experts, Head, Embedding };

inline constexpr auto weight_role_names =
    std::to_array<std::string_view>({"dense", "experts", "head", "embedding"});

/// Weights that are stored alike.
struct StoredWeights {
  WeightRole role = WeightRole::Dense;
  Storage storage = Storage::Bf16;
  double count = 0;
  double bytes = 0;  ///< With their scales.
};

/// What the model's files say beside its shape.
struct Checkpoint {
  Storage storage = Storage::Bf16;       ///< Of most of its weights.
  BoundedList<StoredWeights, 12> parts;  ///< The quantized ones. All other weights have 16 bits.
  double file_bytes = 0;                 ///< By model.safetensors.index.json, or 0.
  std::array<char, 40> family{};         ///< Its model_type, which ends in NUL.
  bool is_checked = true;                ///< Whether that family was compared with its modelling code.
  bool has_towers = false;               ///< For images or sound.
  bool names_unknown_matrices = false;   ///< In its quantization's lists.

  void set_family(std::string_view name) {
    family = {};
    name.copy(family.data(), family.size() - 1);
  }
};

struct Model {
  ModelShape shape;
  Storage weights = Storage::Bf16;  ///< Another than the checkpoint's converts its quantized weights, or all.
  Storage kv = Storage::Bf16;
  bool only_experts_quantized = false;
  Checkpoint checkpoint;
};

}  // namespace gpusol
