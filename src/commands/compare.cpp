#include "analysis/report/comparison.hpp"
#include "commands/commands.hpp"
#include "commands/common/reporting.hpp"
#include "views/json/comparison.hpp"
#include "views/text/comparison.hpp"

namespace gpusol {

CommandResult<> run_compare(const Request& request, const Log& log) {
  std::vector<Report> reports;
  for (const auto& file : request.files) {
    Request one = request;
    one.files = {file};
    auto report = read_report(one, log);
    if (!report) return std::unexpected{report.error()};
    log.write(Notices{.warnings = report->notices.warnings});
    reports.push_back(std::move(*report));
  }
  const Comparison comparison = compare(reports[0], reports[1]);
  JsonWriter json;
  return print_result(request.format == Format::Json
                          ? std::string{comparison_json(json, comparison, request.files)}
                          : comparison_text(comparison, request.files));
}

}  // namespace gpusol
