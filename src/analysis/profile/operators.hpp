#pragma once

#include "analysis/profile/gpu_events.hpp"
#include "analysis/profile/operator_costs.hpp"

namespace gpusol::profiling {

/// Each call of an operator that launched a kernel, with its cost and its SOL.
class OperatorCalls {
 public:
  struct Form {
    OperatorCost cost;
    NameId shapes = 0;
  };

  struct Call {
    RangeId op = no_range;
    const Form* form = nullptr;
    PlaceId place = 0;
    double ns = 0, steady_ns = 0;
    bool uses_tensor_cores = false;
  };

  /// The events and the chip must outlive this.
  OperatorCalls(const GpuEvents& events, const Chip& chip, Interval steady);

  /// The call that launched this work. Null if there is none, or the work is no kernel.
  [[nodiscard]] const Call* call_of(std::size_t work) const;
  [[nodiscard]] Sol sol_of(const Call& call) const;

  /// Fills the profile's operators and its totals of matrix products.
  void write_to(GpuProfile& profile);

 private:
  class Sum;

  const Form& form_of(RangeId op);
  [[nodiscard]] RangeId gemm_around(RangeId op) const;
  [[nodiscard]] Reading peak_of(const Call& call) const;
  void write_gemms(GpuProfile& profile);

  const GpuEvents* events_;
  const Chip* chip_;
  std::vector<Call> calls_;
  std::vector<std::uint32_t> work_calls_;
  std::map<std::array<NameId, 5>, Form> forms_;
};

}  // namespace gpusol::profiling
