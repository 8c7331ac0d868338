#include "analysis/report/comparison.hpp"
#include "commands/command_list.hpp"
#include "commands/common/reporting.hpp"
#include "commands/options/shared_options.hpp"
#include "sources/source_log.hpp"
#include "views/json/comparison.hpp"
#include "views/text/comparison.hpp"

namespace gpusol {
namespace {

constexpr auto compare_options = std::to_array<Option>({{"json", "", "Print the comparison as JSON"}});

struct CompareRequest {
  SourceOptions source;  ///< With two files.
  AnalysisOptions analysis;
  bool is_json = false;
};

CompareRequest read_compare_request(OptionReader& options, const SharedOptions& shared) {
  if (shared.source.files.size() != 2)
    options.reject("give two recordings or logs, as in `gpusol compare before.jsonl after.jsonl`");
  return {shared.source, shared.analysis, options.has("json")};
}

CommandResult<> run_compare(const CompareRequest& request, const Log& log) {
  std::vector<Report> reports;
  for (const auto& file : request.source.files) {
    SourceOptions one = request.source;
    one.files = {file};
    auto report = read_report(one, request.analysis, {}, log);
    if (!report) return error_of(report);
    log_notices(log, {.warnings = report->notices.warnings});
    reports.push_back(std::move(*report));
  }
  const Comparison comparison = compare(reports[0], reports[1]);
  JsonWriter json;
  return print_result(request.is_json ? std::string{comparison_json(json, comparison, request.source.files)}
                                      : comparison_text(comparison, request.source.files));
}

}  // namespace

constexpr Command compare_command{
    .name = "compare",
    .summary = "Say what changed between two runs, and whether it is more than noise",
    .examples = "  gpusol compare before.jsonl.zst after.jsonl.zst",
    .options = compare_options,
    .run = read_and_run<read_compare_request, run_compare>};

}  // namespace gpusol
