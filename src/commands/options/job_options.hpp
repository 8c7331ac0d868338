#pragma once

#include <array>

#include "analysis/report/stated_job_size.hpp"
#include "commands/options/analysis_options.hpp"

namespace gpusol {

inline constexpr auto job_options = std::to_array<Option>({
    {"html", "FILE", "Also write the report as one offline page"},
    {"job-log", "FILE", "Read the job's progress from this log"},
    {"progress-pattern", "REGEX",
     "How the job prints its progress, with groups such as (?<step>...) and (?<tokens_per_s>...)"},
    {"samples-per-step", "N",
     "The samples in one step of the whole job, which turn its pace into throughput"},
    {"tokens-per-step", "N", "The same in tokens"},
    {"job-gpus", "N", "The GPUs of the whole job on all its nodes, for the energy of a token or a sample"},
    {"seq-len", "N", "The length of a training sequence, for the MFU of --model"},
    {.name = "fail-under",
     .value = "FIGURE=N",
     .help = "Exit with 3 if compute, memory, busy or throughput is lower. Can be repeated",
     .repeats = true},
});

/// What `run` and `report` read beside the frames, and write beside their text.
struct JobOptions {
  bool relays_output = false;
  std::string log, pattern;
  std::string report_file, html_file;
  std::vector<std::pair<std::string_view, double>> floors;  ///< From --fail-under.
  StatedJobSize size;
  Reading sequence_length;  ///< With a model, for the MFU of training.
};

JobOptions read_job_options(OptionReader& options, const AnalysisOptions& analysis);

}  // namespace gpusol
