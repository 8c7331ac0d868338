#pragma once

#include "analysis/capture/stack_summary.hpp"
#include "analysis/profile/profile.hpp"
#include "model/profile/recorded_trace.hpp"

namespace gpusol {

struct Report;

/// The close look at a job: a trace of a few steps, and samples of its Python stacks.
struct Capture {
  std::optional<profiling::RecordedTrace> trace;  ///< None for a job that gpusol did not start.
  std::optional<profiling::Profile> profile;      ///< What the trace shows, if there is one.
  StackSummary stacks;
  std::vector<Finding> overturned;  ///< Sampled findings that gave way to the trace.

  /// Whole sentences on what was traced and where it is, or on why nothing was.
  [[nodiscard]] std::string trace_text() const;
};

/// Confirms or overturns the report's findings by the capture, names their places, and keeps it in the
/// report.
void join_capture(Report& report, Capture capture);

}  // namespace gpusol
