#include "analysis/caveats.hpp"
#include "app/commands.hpp"
#include "platform/output.hpp"
#include "platform/stop.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {

Outcome<> run_report(const Request& request, const Log& log) {
  if (request.is_open_ended()) catch_stop_signals();
  if (request.files.empty() && request.selection.duration) {
    log.write(LogLevel::Info, fmt::format("watching this machine for {}; Ctrl-C reports sooner",
                                          duration(*request.selection.duration)));
  }
  Summary summary;
  auto remarks = for_each_frame(request, log, true, [&](const Frame& frame) {
    summary.add(frame);
    return Outcome<>{};
  });
  if (!remarks) return std::unexpected{remarks.error()};
  if (summary.empty()) return std::unexpected{Failure{ExitCode::Failed, "stopped before the first sample"}};
  add_caveats(summary, *remarks);

  JsonWriter json;
  Output output = Output::standard();
  if (request.format == Format::Json)
    return blame(ExitCode::Failed, output.write(report_json(json, summary, *remarks)));
  return blame(ExitCode::Failed, output.write(report_text(summary, *remarks, [&](Time time) {
    return request.logs.zone.format(time);
  })));
}

}  // namespace gpusol
