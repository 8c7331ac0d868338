#include "app/commands.hpp"
#include "platform/machine.hpp"
#include "sources/job/inbox.hpp"

namespace gpusol {

Outcome<> run_mark(const Request& request, const Log& log) {
  const std::string address = variable(inbox_variable);
  const std::string& name = request.words.front();
  // A script with marks must work the same when nobody watches it.
  if (address.empty() || !send_to_inbox(address, "mark " + name.substr(0, 512)))
    log.write(LogLevel::Debug, "no `gpusol run` is watching, so the mark has no effect");
  return {};
}

}  // namespace gpusol
