#pragma once

#include "analysis/report/run_summary.hpp"
#include "model/notices.hpp"

namespace gpusol {

/// Says how the job's GPUs were chosen where that is not certain, why it has none, and who shared them.
void add_notes_on_job_gpus(const RunSeries& series, std::vector<Note>& notes);

/// The part of a source's problem that concerns those GPUs. Empty if none does.
std::string about_job_gpus(std::string_view source, std::string_view problem,
                           std::span<const GpuSummary* const> gpus);

}  // namespace gpusol
