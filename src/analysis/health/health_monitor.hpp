#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/health/checks.hpp"

namespace gpusol {

/// What came of every check of one GPU, or of the node itself.
struct CheckList {
  std::vector<std::string_view> passed;
  std::vector<NotChecked> not_checked;
};

/// Whether a node is fit, as of one frame.
struct NodeHealth {
  std::vector<Fault> faults;   ///< Those that stand.
  std::vector<Fault> cleared;  ///< The latest of those that do no more.
  CheckList node;
  std::vector<CheckList> gpus;  ///< In the frame's order.

  /// Whether there are GPUs, and nothing is known of them either way.
  [[nodiscard]] bool is_unchecked() const {
    return faults.empty() && !gpus.empty() &&
           std::ranges::all_of(gpus, [](const CheckList& list) { return list.passed.empty(); });
  }
};

/// Runs the checks on every frame, and keeps each fault from when it is seen until it clears.
class HealthMonitor {
 public:
  static constexpr std::size_t max_cleared = 256;

  void add(const Frame& frame, const Thresholds& limits);

  /// These two are for the frame that was added last for its node.
  [[nodiscard]] std::vector<Fault> standing(const Frame& frame) const;
  [[nodiscard]] NodeHealth judge(const Frame& frame, const Thresholds& limits) const;

  /// Of all nodes, standing or cleared, by their start.
  [[nodiscard]] std::vector<Fault> all() const;

 private:
  template <class Past>
  struct Record {
    Past past;
    std::vector<Fault> faults;
  };

  void add_gpu(const Frame& frame, const Gpu& gpu, const Thresholds& limits);
  void add_node(const Frame& frame, const Thresholds& limits);
  void add_xids(const Frame& frame);
  template <class Input>
  void examine(std::span<const health::Check<Input>> checks, const Input& input, const std::string& gpu,
               std::vector<Fault>& faults);
  void note(Fault fault, std::vector<Fault>& faults);
  void clear(std::vector<Fault>& faults);

  std::unordered_map<std::string, Record<health::GpuErrorHistory>> gpus_;
  std::unordered_map<std::string, Record<health::PortErrors>> nodes_;
  std::deque<Fault> cleared_;
  std::size_t standing_count_ = 0;
};

}  // namespace gpusol
