#pragma once

#include <cstdint>
#include <string_view>

namespace gpusol {

/// What a family's layers without attention are.
enum class Recurrence : std::uint8_t {
  None,
  GatedDelta,
  KimiDelta,
  Lightning,
  Mamba,
  Mamba2,
  ShortConvolution
};

/// Where a family's layers follow a plan of their own.
enum class LayerPlan : std::uint8_t {
  Usual,          ///< Attention or recurrence, and then an MLP or experts.
  OnePartEach,    ///< A layer is only one of these.
  OnlyRecurrent,  ///< No attention and no MLP.
  SideBySide,     ///< Every layer has both attention and recurrence.
  Searched,       ///< Each layer's sizes are in block_configs.
  Compressed,     ///< DeepSeek-V4's attention over compressed positions.
  TwoPerExperts,  ///< Two attentions and two MLPs beside each layer of experts.
};

/// What a family's modelling code knows, and its config does not say.
struct Family {
  std::string_view types;            ///< Its model_types, with spaces between them.
  std::string_view defaults = "{}";  ///< As JSON, for the keys that a config leaves out.
  Recurrence recurrence = Recurrence::None;
  LayerPlan plan = LayerPlan::Usual;
  bool gates_mlp = true;
  /// The modules that hold its attention and its MLPs or experts, as a quantization names them.
  std::string_view attention_modules = "self_attn", mlp_modules = "mlp";
  std::string_view ignored_keys;  ///< Parts of the names of keys that add no weights worth counting.
  bool is_checked = true;         ///< False only for what stands in for a family that gpusol does not know.
};

/// By the model_type, or else by the name of the architecture. Null for one that gpusol does not know.
const Family* find_family(std::string_view type, std::string_view architecture);

}  // namespace gpusol
