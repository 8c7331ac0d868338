#pragma once

#include <span>

#include "analysis/series/job_series.hpp"

namespace gpusol {

/// Which of the ways in which a job told of its progress counts its steps.
struct LeadPace {
  const ProgressSeries* pace = nullptr;
  const ProgressSeries* rival = nullptr;  ///< A bar that is as likely to. Then neither can be trusted.
};

/// What the job said in words goes before any bar, and a bar titled as training before other bars. Of the
/// rest it is the one that took the most time, unless another took a fair part of it with slower steps:
/// evaluation can outlast training, but its steps are the quicker ones.
LeadPace choose_lead_pace(std::span<const ProgressSeries* const> paces);

}  // namespace gpusol
