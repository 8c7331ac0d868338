#include "analysis/lookout.hpp"
#include "app/commands.hpp"
#include "views/json/documents.hpp"
#include "views/text/pages.hpp"

namespace gpusol {

Outcome<> run_endpoints(const Request& request, const Log& log) {
  Endpoints found{.searched = request.live.serving.discovers};
  const auto read = for_each_frame(request, log, false, [&](const Frame& frame) {
    Lookout lookout{request.thresholds};
    lookout.add(found.frame = frame);
    found.ceilings = lookout.ceilings(frame.node);
    return Outcome<>{};
  });
  if (!read) return std::unexpected{read.error()};
  JsonWriter json;
  return print_result(request.format == Format::Json ? std::string{endpoints_json(json, found)}
                                                     : endpoints_text(found));
}

}  // namespace gpusol
