#include "model/frame.hpp"

#include <fmt/format.h>

namespace gpusol {

std::string_view name_of(SolSource source) {
  switch (source) {
    case SolSource::Gpm: return "gpm";
    case SolSource::Dcgm: return "dcgm";
    case SolSource::PmSampling: return "pm-sampling";
    case SolSource::Table: return "table";
    case SolSource::Amdgpu: return "amdgpu";
    case SolSource::Nvgpu: return "nvgpu";
    default: return "none";
  }
}

std::string_view name_of(GpuState state) {
  switch (state) {
    case GpuState::Lost: return "lost";
    case GpuState::Stalled: return "stalled";
    default: return "ok";
  }
}

std::string_view name_of(ProgressScope scope) {
  switch (scope) {
    case ProgressScope::Node: return "node";
    case ProgressScope::Gpu: return "gpu";
    default: return "job";
  }
}

std::string gpu_id(std::string_view node, std::string_view label) {
  return node.empty() ? std::string{label} : fmt::format("{}/{}", node, label);
}

std::string slice_id(std::string_view gpu, int instance_id) {
  return fmt::format("{}/gi{}", gpu, instance_id);
}

const SourceStatus* find_source(const Frame& frame, std::string_view name) {
  const auto found = std::ranges::find(frame.sources, name, &SourceStatus::name);
  return found != frame.sources.end() ? &*found : nullptr;
}

}  // namespace gpusol
