#pragma once

#include <span>

#include <utility>
#include "model/frame.hpp"

namespace gpusol {

/// Which workloads hold each GPU of a frame. Use one for frame after frame, since it keeps its memory.
class GpuHolders {
 public:
  void find_in(const Frame& frame) {
    const std::size_t count = frame.gpus.size();
    holders_.resize(std::max(holders_.size(), count));
    for (auto& own : std::span{holders_}.first(count)) own.clear();
    // Workloads mostly come in the order of their GPUs, so each search begins where the last one ended.
    std::size_t next = 0;
    for (std::size_t workload = 0; workload < frame.workloads.size(); ++workload) {
      for (const std::string& id : frame.workloads[workload].gpus) {
        for (std::size_t tries = 0; tries < count; ++tries) {
          const std::size_t gpu = std::exchange(next, next + 1 == count ? 0 : next + 1);
          if (frame.gpus[gpu].id != id) continue;
          if (!std::ranges::contains(holders_[gpu], workload)) holders_[gpu].push_back(workload);
          break;
        }
      }
    }
  }

  /// Both are positions in the frame: of a GPU, and of its workloads.
  [[nodiscard]] std::span<const std::size_t> of(std::size_t gpu) const { return holders_[gpu]; }

 private:
  std::vector<std::vector<std::size_t>> holders_;
};

}  // namespace gpusol
