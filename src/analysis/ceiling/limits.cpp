#include "analysis/ceiling/limits.hpp"

#include "model/figures.hpp"

namespace gpusol {
namespace {

// Towers, and layers that predict further tokens, make up less than this in most models.
constexpr double max_file_difference = 0.1;

void add_file_note(const Model& model, std::vector<Note>& notes) {
  const FileComparison files = compare_with_files(model);
  const std::string indexed = byte_size(model.checkpoint.file_bytes);
  if (files.is_stale) {
    notes.emplace_back("stale-index",
                       fmt::format("model.safetensors.index.json gives {}, which is the size before "
                                   "quantization, so the memory needed is taken from the config.",
                                   indexed));
  } else if (std::abs(files.factor - 1) > max_file_difference) {
    notes.emplace_back(
        "sizes-differ",
        fmt::format("The model's files hold {}, but its config accounts for {}. The memory needed is taken "
                    "from the files. The speeds are worked out from the config, and are wrong unless the "
                    "difference is in weights that text does not use.",
                    indexed, byte_size(files.counted_bytes)));
  } else if (model.checkpoint.file_bytes > 0) {
    notes.emplace_back("sizes-agree", fmt::format("The memory needed is taken from the {} of the model's "
                                                  "files, of which its config accounts for {}.",
                                                  indexed, byte_size(files.counted_bytes)));
  }
}

}  // namespace

std::string why_heads_do_not_divide(const Deployment& d) {
  if (d.parallel != Parallel::Tensor) return {};
  for (const LayerGroup& group : layers_of(d.model.shape)) {
    if (std::fmod(group.heads, d.gpus) != 0)
      return fmt::format("tensor parallelism over {} GPUs does not divide its {} heads", d.gpus, group.heads);
    // More GPUs than KV heads hold copies.
    if (group.kv_heads > 0 &&
        std::fmod(std::max(group.kv_heads, d.gpus), std::min(group.kv_heads, d.gpus)) != 0)
      return fmt::format("tensor parallelism over {} GPUs does not divide its {} KV heads", d.gpus,
                         group.kv_heads);
  }
  return {};
}

std::string why_context_is_too_long(const ModelShape& shape, double tokens) {
  if (shape.context == 0 || tokens <= shape.context) return {};
  return fmt::format(
      "its context is {} tokens, and these lengths need {}. Give shorter ones, or a config.json whose "
      "rope_scaling "
      "stretches the context",
      rounded(shape.context), rounded(tokens));
}

double usual_machine_gpus(std::string_view gpu_name) {
  if (gpu_name.contains("GB200") || gpu_name.contains("GB300")) return 72;
  if (gpu_name.contains("GH200") || gpu_name.contains("GB10")) return 1;
  if (gpu_name.contains("H100 NVL")) return 2;
  return gpu_name.contains("H200 NVL") || gpu_name.contains("MI300A") ? 4 : Cluster{}.machine_gpus;
}

std::vector<Note> notes_on(const Model& model) {
  const Checkpoint& checkpoint = model.checkpoint;
  std::vector<Note> notes;
  if (!checkpoint.is_checked) {
    notes.emplace_back(
        "unchecked-family",
        fmt::format("The family '{}' was never compared with its implementation in Transformers. gpusol "
                    "knows every key of its config, and takes the rest to be as in Llama.",
                    checkpoint.family.data()));
  }
  if (checkpoint.names_unknown_matrices) {
    notes.emplace_back(
        "unknown-matrices",
        "Its quantization lists matrices that gpusol does not know by those names, so the size of "
        "the weights may be off.");
  }
  add_file_note(model, notes);
  if (checkpoint.has_towers && checkpoint.file_bytes == 0) {
    notes.emplace_back("towers",
                       "Only the language model is counted. With model.safetensors.index.json beside the "
                       "config, the memory needed also covers its encoders for images or sound.");
  }
  return notes;
}

}  // namespace gpusol
