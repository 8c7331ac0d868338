#include "commands/options/job_options.hpp"

#include "commands/options/values.hpp"

namespace gpusol {

JobOptions read_job_options(OptionReader& options, const AnalysisOptions& analysis) {
  JobOptions job{.log = options.text("job-log"),
                 .pattern = options.text("progress-pattern"),
                 .html_file = options.text("html")};
  if (options.has("seq-len") && !analysis.model)
    options.reject("--seq-len is for the MFU of a model. Name it with --model");
  options.read("seq-len", parse_size, job.sequence_length);
  job.size.has_log = !job.log.empty();
  options.read("samples-per-step", parse_positive, job.size.samples_per_step);
  options.read("tokens-per-step", parse_positive, job.size.tokens_per_step);
  options.read("job-gpus", parse_size, job.size.gpus);
  constexpr auto figures = std::to_array<std::string_view>({"compute", "memory", "busy", "throughput"});
  for (const auto [position, value] : read_assignments(options, "fail-under", figures))
    job.floors.emplace_back(figures.at(position), value);
  return job;
}

}  // namespace gpusol
