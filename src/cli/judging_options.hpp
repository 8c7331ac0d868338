#pragma once

#include <array>

#include "cli/command.hpp"

// The options that `run` and `report` have in common.
namespace gpusol::cli {

inline constexpr auto job_options = std::to_array<Option>({
    {"html", "FILE", "Also write the report as one offline page"},
    {"job-log", "FILE", "Read the job's progress from this log"},
    {"progress-pattern", "REGEX",
     "How the job prints its progress, with groups such as (?<step>...) and (?<tokens_per_s>...)"},
    {"seq-len", "N", "The length of a training sequence, for the MFU of --model"},
    {.name = "fail-under",
     .value = "FIGURE=N",
     .help = "Exit with 3 if compute, memory, busy or throughput is lower. Can be repeated",
     .repeats = true},
});

Result<> read_job_options(const Arguments& arguments, Request& request);

/// --threshold, --silence and --price.
Result<> read_judging_options(const Arguments& arguments, Request& request);

inline constexpr Option expect_gpus_option = setting("expect-gpus", "N", "Fewer GPUs than this are a fault");
Result<> read_expected_gpus(const Arguments& arguments, Request& request);

}  // namespace gpusol::cli
