#include "analysis/profile/kernel_groups.hpp"

namespace gpusol::profiling {
namespace {

// Tuned products reach 50 to 75% of the datasheet's rate, and streaming kernels 70 to 90% of its bandwidth.
constexpr double near_compute_peak_pct = 35, near_memory_peak_pct = 60, far_from_peak_pct = 20;
constexpr std::size_t shortest_run = 3;

class GroupCounter {
 public:
  void add(const Segment& segment, Interval time, NameId subject, double saving_share = 0) {
    time_.add(segment.work, time, segment.place, subject);
    saving_ns_ += time.ns() * std::clamp(saving_share, 0.0, 1.0);
  }

  [[nodiscard]] KernelGroup result(const GpuEvents& events) const {
    return {time_.result(events), saving_ns_};
  }

 private:
  LossCounter time_;
  double saving_ns_ = 0;
};

// For each kernel in a run of element-wise ones, the share of its time that fusing could save. The fused
// kernel still has to do the work of the longest.
std::vector<float> fusion_savings(const GpuEvents& events) {
  std::vector<float> shares(events.work.size());
  std::map<std::uint32_t, std::vector<std::size_t>> runs;
  const auto end_run = [&](std::vector<std::size_t>& run) {
    double total = 0;
    double longest = 0;
    for (const std::size_t at : run) {
      total += events.work[at].time.ns();
      longest = std::max(longest, events.work[at].time.ns());
    }
    if (run.size() >= shortest_run && total > 0) {
      for (const std::size_t at : run) shares[at] = static_cast<float>(1 - (longest / total));
    }
    run.clear();
  };
  for (std::size_t at = 0; at < events.work.size(); ++at) {
    if (events.work[at].kind == WorkKind::Memset) continue;
    auto& run = runs[events.work[at].stream];
    if (events.traits(at).is_elementwise) {
      run.push_back(at);
    } else if (!run.empty()) {
      end_run(run);
    }
  }
  for (auto& run : runs | std::views::values) end_run(run);
  return shares;
}

class KernelGrouper {
 public:
  KernelGrouper(const GpuEvents& events, const OperatorCalls& calls, const Chip& chip)
      : events_{&events}, calls_{&calls}, chip_{&chip}, fusion_{fusion_savings(events)} {}

  void add(const Segment& segment, Interval time) {
    const GpuWork& work = events_->work[segment.work];
    const KernelTraits traits = events_->traits(segment.work);
    const auto* call = calls_->call_of(segment.work);
    const Sol sol = call != nullptr ? calls_->sol_of(*call) : Sol{};
    const double headroom = 1 - (sol.highest().value_or(0) / 100);
    const OperatorCost cost = call != nullptr ? call->form->cost : OperatorCost{};
    const bool wants_alignment = cost.precision > Precision::Fp32 || traits.uses_tensor_cores;
    const bool is_misaligned =
        (traits.is_misaligned || (cost.is_misaligned && wants_alignment)) && headroom > 0.5;
    const double filled = filled_share(segment.work);

    if (traits.is_fp32_product) fp32_.add(segment, time, work.name, fp32_saving(*chip_));
    if (is_misaligned) misaligned_.add(segment, time, cost.is_product ? call->form->shapes : 0, headroom);
    if (filled <= 0.5) small_.add(segment, time, work.name, std::min(headroom, 1 - filled));
    if (fusion_[segment.work] > 0) unfused_.add(segment, time, work.name, fusion_[segment.work]);
    if (traits.is_matrix_vector) matrix_vector_.add(segment, time, work.name);
    if (call == nullptr || !sol.highest()) return;
    const NameId op = events_->index->tree[call->op].name;
    if (sol.highest() == sol.compute_pct && *sol.compute_pct >= near_compute_peak_pct) {
      if (!traits.is_fp32_product) compute_bound_.add(segment, time, op);
    } else if (sol.memory_pct.value_or(0) >= near_memory_peak_pct) {
      memory_bound_.add(segment, time, op);
    } else if (sol.compute_pct && sol.memory_pct && *sol.highest() < far_from_peak_pct && filled > 0.5 &&
               !is_misaligned && !traits.is_fp32_product && fusion_[segment.work] == 0) {
      far_from_peak_.add(segment, time, op, headroom);
    }
  }

  void write_to(Steady& steady) const {
    steady.fp32 = fp32_.result(*events_);
    steady.misaligned = misaligned_.result(*events_);
    steady.small = small_.result(*events_);
    steady.unfused = unfused_.result(*events_);
    steady.matrix_vector = matrix_vector_.result(*events_);
    steady.compute_bound = compute_bound_.result(*events_);
    steady.memory_bound = memory_bound_.result(*events_);
    steady.far_from_peak = far_from_peak_.result(*events_);
  }

 private:
  // The share of the multiprocessors that can have a block. 1 if that is not known. AMD's grid is in the
  // launch.
  [[nodiscard]] double filled_share(std::size_t at) const {
    const RangeId launch = events_->origins[at].launch;
    std::uint32_t blocks = events_->work[at].blocks;
    if (blocks == 0 && launch != no_range) blocks = events_->index->tree[launch].number;
    return blocks == 0 || chip_->sms <= 0 ? 1 : static_cast<double>(blocks) / chip_->sms;
  }

  const GpuEvents* events_;
  const OperatorCalls* calls_;
  const Chip* chip_;
  std::vector<float> fusion_;
  GroupCounter fp32_, misaligned_, small_, unfused_, matrix_vector_, compute_bound_, memory_bound_,
      far_from_peak_;
};

}  // namespace

double fp32_saving(const Chip& chip) {
  // No chip's tensor cores are more than 32 times as fast.
  return chip.fp32_tflops > 0 ? 1 - (chip.fp32_tflops / chip.sheet.bf16_tflops) : 31.0 / 32;
}

void group_kernels(const GpuEvents& events, const Timeline& timeline, const OperatorCalls& calls,
                   Interval window, GpuProfile& profile) {
  KernelGrouper grouper{events, calls, profile.chip};
  for (const Segment& segment : timeline.in(window)) {
    if (segment.part == Part::Compute) grouper.add(segment, segment.time.within(window));
  }
  grouper.write_to(profile.steady);
}

}  // namespace gpusol::profiling
