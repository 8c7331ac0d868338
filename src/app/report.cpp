#include "app/commands.hpp"
#include "app/conclusion.hpp"
#include "platform/output.hpp"
#include "platform/stop.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {

Outcome<> run_report(const Request& request, const Log& log) {
  if (const auto checked = check_report_files(request); !checked) return blame(ExitCode::BadInput, checked);
  if (request.is_open_ended()) catch_stop_signals();
  if (request.is_of_this_machine() && !request.looks_back() && request.selection.duration) {
    log.write(
        LogLevel::Info,
        fmt::format("watching {} for {}; Ctrl-C reports sooner",
                    request.live.job_pid ? fmt::format("process {}", *request.live.job_pid) : "this machine",
                    duration(*request.selection.duration)));
  }
  const auto conclusion = read_and_conclude(request, log);
  if (!conclusion) return std::unexpected{conclusion.error()};
  const auto& [summary, remarks, appraisal] = **conclusion;

  JsonWriter json;
  const auto filed = write_report_files(request, **conclusion);
  const auto printed =
      Output::standard().write(request.format == Format::Json
                                   ? std::string{report_json(json, summary, appraisal, remarks)}
                                   : report_text(summary, appraisal, remarks, request.logs.zone.formatter()));
  return blame(ExitCode::Failed, filed ? printed : filed).and_then([&] {
    return check_floors(request, appraisal);
  });
}

}  // namespace gpusol
