#pragma once

#include "analysis/report/report.hpp"

// A job's step time and throughput, and the energy that its work took.
namespace gpusol {

/// Sets the figures of pace and throughput, or says in `pace_problem` why the job's steps give none.
void add_pace(const RunSeries& series, const StatedJobSize& stated, JobFigures& job);

/// Says why the job's throughput may count the work of more GPUs than the frames have. Empty if it does not.
/// Without `needs_proof`, only what shows that it does is a reason.
std::string why_work_is_of_other_gpus(const RunSeries& series, const StatedJobSize& stated, bool needs_proof);

/// Sets the energy of a token or a sample, and adds a note where it or the throughput is not the whole job's.
void add_energy_of_work(const StatedJobSize& stated, Report& report);

}  // namespace gpusol
