#include "analysis/comparison.hpp"
#include "app/commands.hpp"
#include "app/conclusion.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {

Outcome<> run_compare(const Request& request, const Log& log) {
  std::vector<std::unique_ptr<Conclusion>> runs;
  for (const auto& file : request.files) {
    Request one = request;
    one.files = {file};
    auto conclusion = read_and_conclude(one, log);
    if (!conclusion) return std::unexpected{conclusion.error()};
    log.write(Remarks{.warnings = (*conclusion)->remarks.warnings});
    runs.push_back(std::move(*conclusion));
  }
  const Comparison comparison =
      compare({runs[0]->summary, runs[0]->appraisal}, {runs[1]->summary, runs[1]->appraisal});
  JsonWriter json;
  return print_result(request.format == Format::Json
                          ? std::string{comparison_json(json, comparison, request.files)}
                          : comparison_text(comparison, request.files));
}

}  // namespace gpusol
