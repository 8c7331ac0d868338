#pragma once

#include "analysis/ceiling/roofline.hpp"
#include "model/notices.hpp"

// What keeps a model from running, and what limits the trust in its figures.
namespace gpusol {

/// Why the GPUs of a replica cannot share the model's heads, or nothing.
std::string why_heads_do_not_divide(const Deployment& deployment);

/// Why the model cannot take a request or a sequence of so many tokens, or nothing.
std::string why_context_is_too_long(const ModelShape& shape, double tokens);

/// The GPUs that one machine joins by the GPU's own link, as it is usually sold.
double usual_machine_gpus(std::string_view gpu_name);

/// What a reader must know about how the model was counted.
std::vector<Note> notes_on(const Model& model);

}  // namespace gpusol
