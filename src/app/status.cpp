#include <map>

#include "analysis/lookout.hpp"
#include "app/commands.hpp"
#include "platform/output.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {

Outcome<> run_status(const Request& request, const Log& log) {
  std::map<std::string, Frame> last_of_node;
  Lookout lookout{request.thresholds};
  const auto remarks = for_each_frame(request, log, true, [&](const Frame& frame) {
    last_of_node[frame.node] = frame;
    lookout.add(frame);
    return Outcome<>{};
  });
  if (!remarks) return std::unexpected{remarks.error()};
  log.write(*remarks);

  JsonWriter json;
  std::string text;
  for (const auto& [node, frame] : last_of_node) {
    if (request.format == Format::Json) {
      text += frame_json(json, frame, lookout.findings(node), lookout.ceilings(node));
    } else {
      text += (text.empty() ? "" : "\n") + status_text(frame, lookout.ceilings(node), [&](Time time) {
                return request.logs.zone.format(time);
              });
      if (const auto findings = lookout.findings(node); !findings.empty())
        text += "\n" + findings_text(findings, lookout.trace(node), nullptr);
    }
  }
  return blame(ExitCode::Failed, Output::standard().write(text));
}

}  // namespace gpusol
