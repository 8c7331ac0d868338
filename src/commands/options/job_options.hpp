#pragma once

#include <array>

#include "analysis/report/stated_job_size.hpp"
#include "commands/options/analysis_options.hpp"

namespace gpusol {

inline constexpr Option report_page_option{"html", "FILE",
                                           "Also write the report as a web page that works offline"};
inline constexpr Option report_file_option{"report", "FILE", "Also write the report as JSON"};
inline constexpr Option job_interval_option =
    setting("interval", "SPAN", "The time between readings (default 200ms)");
inline constexpr Option fail_under_option{.name = "fail-under",
                                          .value = "FIGURE=N",
                                          .help =
                                              "Exit with 3 if that figure is under N, as in compute=40. The "
                                              "figures are compute, memory, busy and throughput",
                                          .repeats = true};

inline constexpr auto job_options = std::to_array<Option>({
    {"job-log", "FILE", "Read step times and throughput from this log of the job"},
    {"progress-pattern", "REGEX",
     "Describe progress lines that gpusol does not recognize, with groups such as (?<step>...) and "
     "(?<tokens_per_s>...)"},
    {"samples-per-step", "N",
     "The samples in one step of the whole job. Steps a second then become samples a second"},
    {"tokens-per-step", "N",
     "The tokens in one step of the whole job. Steps a second then become tokens a second"},
    {"job-gpus", "N",
     "How many GPUs the job has on all its nodes, which the energy of a token or a sample depends on"},
    {"seq-len", "N",
     "The length of a training sequence. With --model, it gives the share of the peak FLOPs that the model "
     "uses (MFU)"},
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
