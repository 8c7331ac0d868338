#include "views/json/report.hpp"
#include "commands/commands.hpp"
#include "commands/common/reporting.hpp"
#include "os/fs/output.hpp"
#include "os/stop.hpp"
#include "views/text/report.hpp"

namespace gpusol {

CommandResult<> run_report(const Request& request, const Log& log) {
  if (const auto checked = check_report_files(request); !checked)
    return with_exit_code(ExitCode::BadInput, checked);
  if (request.is_open_ended()) catch_stop_signals();
  if (request.is_of_this_machine() && !request.looks_back() && request.selection.duration) {
    log.write(
        LogLevel::Info,
        fmt::format("watching {} for {}; Ctrl-C reports sooner",
                    request.live.job_pid ? fmt::format("process {}", *request.live.job_pid) : "this machine",
                    duration(*request.selection.duration)));
  }
  const auto report = read_report(request, log);
  if (!report) return std::unexpected{report.error()};

  JsonWriter json;
  const auto filed = write_report_files(request, *report);
  const auto printed = Output::standard().write(request.format == Format::Json
                                                    ? std::string{report_json(json, *report)}
                                                    : report_text(*report, request.logs.zone.formatter()));
  return with_exit_code(ExitCode::Failed, filed ? printed : filed).and_then([&] {
    return check_floors(request, *report);
  });
}

}  // namespace gpusol
