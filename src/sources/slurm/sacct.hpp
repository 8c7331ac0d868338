#pragma once

#include "model/slurm_job.hpp"
#include "sources/logs/options.hpp"
#include "store/read_issues.hpp"

// Slurm's accounting. Steps and jobs that never started are left out.
namespace gpusol {

/// Reads the output of `sacct --parsable2` with its header. Times without a zone are in that of `options`.
Result<std::vector<SlurmJob>> read_sacct_file(const std::string& path, const LogOptions& options,
                                              ReadIssues& issues);

/// Asks `sacct` for the jobs of all users that ran between those times.
Result<std::vector<SlurmJob>> run_sacct(Time from, Time to, ReadIssues& issues);

/// The names in a list such as "gpu[01-03,07],big1". Nothing if it is malformed, or has over `limit`.
std::vector<std::string> expand_node_list(std::string_view list, std::size_t limit);

}  // namespace gpusol
