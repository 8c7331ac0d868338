#include "analysis/live/live_analyzer.hpp"
#include "commands/commands.hpp"
#include "views/json/ceiling.hpp"
#include "views/text/servers.hpp"

namespace gpusol {

CommandResult<> run_endpoints(const Request& request, const Log& log) {
  Endpoints found{.searched = request.live.serving.discovers};
  const auto read = for_each_frame(request, log, false, [&](const Frame& frame) {
    LiveAnalyzer analyzer{request.thresholds};
    analyzer.add(found.frame = frame);
    found.ceilings = analyzer.ceilings(frame.node);
    return CommandResult<>{};
  });
  if (!read) return std::unexpected{read.error()};
  JsonWriter json;
  return print_result(request.format == Format::Json ? std::string{endpoints_json(json, found)}
                                                     : endpoints_text(found));
}

}  // namespace gpusol
