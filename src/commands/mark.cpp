#include "commands/commands.hpp"
#include "os/machine.hpp"
#include "sources/live/job/job_socket.hpp"

namespace gpusol {

CommandResult<> run_mark(const Request& request, const Log& log) {
  const std::string address = variable(job_socket_variable);
  const std::string& name = request.words.front();
  // A script with marks must work the same when nobody watches it.
  if (address.empty() || !send_to_job_socket(address, "mark " + name.substr(0, 512)))
    log.write(LogLevel::Debug, "no `gpusol run` is watching, so the mark has no effect");
  return {};
}

}  // namespace gpusol
