#pragma once

#include "analysis/profile/profile.hpp"

namespace gpusol::profiling {

/// A wait is a finding from this share of the steady time, and a weakness of kernels from this saving.
inline constexpr double min_wait_pct = 10, min_kernel_saving_pct = 5;

/// What a rule says. The rest of a finding follows from the GPU and the loss.
struct Claim {
  std::string_view id, cause, title;
  std::string loss, summary, advice;
};

/// Collects the findings of one GPU.
class GpuFindings {
 public:
  /// The GPU must outlive this.
  explicit GpuFindings(const GpuProfile& gpu) : gpu_{&gpu} {}

  [[nodiscard]] const GpuProfile& gpu() const { return *gpu_; }

  /// Of the steady time, or of the kernels' time in a file without a timeline.
  [[nodiscard]] double share_pct(double ns) const;

  /// "57 ms of each step (32%)"
  [[nodiscard]] std::string amount(double ns) const;

  /// Without a saving, it only informs.
  ProfileFinding& add(Claim claim, const Loss& loss, Reading saving_ns);

  std::vector<ProfileFinding> findings;

 private:
  const GpuProfile* gpu_;
};

/// One long case may be chance.
void doubt_if_once(const Loss& loss, ProfileFinding& finding);

void find_waits(GpuFindings& found);
void find_slow_transfers(GpuFindings& found);
void find_weak_kernels(GpuFindings& found);
void find_measured_limits(GpuFindings& found);

/// Adds the rank that the others wait for, or says why that cannot be told.
void find_straggler(Profile& profile);

/// Says what the traces lack, and how to record it.
void add_caveats(Profile& profile);

std::string verdict_of(const Profile& profile);

}  // namespace gpusol::profiling
