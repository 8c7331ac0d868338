#pragma once

#include "analysis/live/live_analyzer.hpp"

namespace gpusol {

/// The part of a fleet that a view is about. What is empty leaves nothing out.
struct Scope {
  std::string node;
  std::string gpu;       ///< The id of a GPU, or of one of its slices.
  std::string workload;  ///< A workload's id, or its name by `name_job` or `name_workload`.

  [[nodiscard]] bool is_all() const { return node.empty() && !chooses_gpus(); }
  [[nodiscard]] bool chooses_gpus() const { return !gpu.empty() || !workload.empty(); }

  [[nodiscard]] bool has_node(std::string_view name) const { return node.empty() || node == name; }
  [[nodiscard]] bool has_workload(const Frame& frame, const Workload& holder) const;
  [[nodiscard]] bool has_gpu(const Frame& frame, const Gpu& own) const;

  /// Leaves the chosen GPUs, with all that runs on them. False if nothing of the frame is in the scope.
  bool narrow(Frame& frame) const;

  /// For a frame that has been narrowed.
  void narrow(Assessment& assessment, const Frame& frame) const;
};

}  // namespace gpusol
