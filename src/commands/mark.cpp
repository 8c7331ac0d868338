#include "commands/command_list.hpp"
#include "commands/options/shared_options.hpp"
#include "os/machine.hpp"
#include "sources/live/job/job_socket.hpp"

namespace gpusol {
namespace {

struct MarkRequest {
  std::string phase;  ///< Empty to end the current one.
};

MarkRequest read_mark_request(OptionReader& options, const SharedOptions& /*shared*/) {
  if (options.words().size() == 1) return {options.words().front()};
  options.reject("give one name, as in `gpusol mark train`. An empty one ends the phase");
  return {};
}

CommandResult<> run_mark(const MarkRequest& request, const Log& log) {
  const std::string address = variable(job_socket_variable);
  // A script with marks must work the same when nobody watches it.
  if (address.empty() || !send_to_job_socket(address, "mark " + request.phase.substr(0, 512)))
    log.write(LogLevel::Debug, "no `gpusol run` is watching, so the mark has no effect");
  return {};
}

}  // namespace

constexpr Command mark_command{
    .name = "mark",
    .task = Task::SpeedUp,
    .summary = "Name a phase, from inside a job under `gpusol run`",
    .description =
        "The phase begins now, and lasts until the next mark. An empty name ends it. The report then gives "
        "each phase's time. Outside `gpusol run`, a mark does nothing.",
    .examples = "  gpusol run -- sh -c 'gpusol mark load; ./prepare; gpusol mark train; ./train'",
    .operands = Operands::Name,
    .run = read_and_run<read_mark_request, run_mark>};

}  // namespace gpusol
