#include "cli/judging_options.hpp"

#include "analysis/health/checks.hpp"
#include "base/strings.hpp"
#include "cli/values.hpp"

namespace gpusol::cli {
namespace {

using Assignments = std::vector<std::pair<std::string, double>>;

// Each value of the option is a list like "a=1,b=2".
Result<Assignments> read_assignments(const Arguments& arguments, std::string_view option, const auto& names) {
  Assignments assignments;
  for (const auto& list : arguments.all(option)) {
    for (const auto& entry : list_in(list)) {
      std::string_view rest = entry;
      const auto name = trim(take_until(rest, '='));
      if (rest.ends_with('%')) rest.remove_suffix(1);
      const auto value = name.ends_with("_s") ? parse_span(trim(rest)).transform(&Seconds::count).value_or(-1)
                                              : to_number(rest).value_or(-1);
      if (!std::ranges::contains(names, name) || !std::isfinite(value) || value < 0)
        return failure("--{} {}: give NAME=NUMBER, with a name from {}", option, entry,
                       fmt::join(names, ", "));
      assignments.emplace_back(name, value);
    }
  }
  return assignments;
}

}  // namespace

Result<> read_job_options(const Arguments& arguments, Request& request) {
  JobOptions& job = request.job;
  job.html_file = arguments.value_or("html", "");
  job.log = arguments.value_or("job-log", "");
  job.pattern = arguments.value_or("progress-pattern", "");
  if (arguments.has("seq-len") && !request.model)
    return failure("--seq-len is for the MFU of a model. Name it with --model");
  if (const auto read = read_option(arguments, "seq-len", parse_size, job.sequence_length); !read)
    return read;
  return read_assignments(arguments, "fail-under",
                          std::to_array<std::string_view>({"compute", "memory", "busy", "throughput"}))
      .transform([&](Assignments floors) { job.floors = std::move(floors); });
}

Result<> read_expected_gpus(const Arguments& arguments, Request& request) {
  if (request.selection.devices.empty())
    return read_option(arguments, "expect-gpus", parse_gpu_count, request.thresholds.expected_gpus);
  if (!arguments.flagged.contains("expect-gpus")) return {};
  return failure("--expect-gpus counts all the GPUs of a node, and cannot go with --devices. Leave one out");
}

Result<> read_judging_options(const Arguments& arguments, Request& request) {
  Thresholds& limits = request.thresholds;
  for (const auto& list : arguments.all("silence")) limits.silenced.append_range(list_in(list));
  for (const auto& id : limits.silenced) {
    if (!std::ranges::contains(finding_ids, id) && !std::ranges::contains(health::check_ids(), id))
      return failure("--silence {}: there is no such finding or health check. Choose from {}, {}", id,
                     fmt::join(finding_ids, ", "), fmt::join(health::check_ids(), ", "));
  }
  const auto changes =
      read_assignments(arguments, "threshold", threshold_names | std::views::transform(&ThresholdName::name));
  if (!changes) return error_of(changes);
  for (const auto& [name, value] : *changes)
    limits.*std::ranges::find(threshold_names, name, &ThresholdName::name)->field = value;
  return read_option(arguments, "price", parse_positive, request.job.price);
}

}  // namespace gpusol::cli
