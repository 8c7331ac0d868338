#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/report/run_summary.hpp"

// Whose job a GPU or a finding belongs to.
namespace gpusol {

/// An empty string is not known.
struct JobOwner {
  std::string job, workload;  ///< By `name_job` and `name_workload`.
  std::string user, name_space;
  std::string title;  ///< What the job calls itself, where its name does not say that.

  /// "ana, slurm/4411 (train)". Without a job, it names the workload.
  [[nodiscard]] std::string text() const;
};

JobOwner owner_of(const std::string& node, const Workload& workload);

/// Names the first two, and counts the rest. Empty for none.
std::string owners_text(std::span<const JobOwner> owners);

/// Whether the workload holds that GPU or slice.
bool holds_device(const Workload& workload, std::string_view id);

/// Those who hold the GPUs of a finding of the moment.
std::vector<JobOwner> owners_of(const Finding& finding, const Frame& frame);

/// Those who held its GPUs while it held, the one with the most of that time first.
std::vector<JobOwner> owners_of(const Finding& finding, const RunSummary& summary);

/// Each stretch of time in which a finding of that run held, in the order of time.
std::vector<Span> spans_of(const Finding& finding, const RunSeries& series);

/// How many GPUs' worth a finding of the moment loses. It is an estimate, as the loss is.
Reading lost_gpus_of(const Finding& finding);

/// One job's part in a run, over all its nodes.
struct JobTenure {
  JobOwner owner;
  std::set<std::string> nodes, gpus;
  Span span;
};

/// The jobs that held GPUs, by their start.
std::vector<JobTenure> jobs_of(const RunSummary& summary);

}  // namespace gpusol
