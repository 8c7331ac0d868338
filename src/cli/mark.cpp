#include "cli/command.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

Result<> complete_mark(const Arguments& /*arguments*/, Request& request) {
  if (request.words.size() != 1)
    return failure("give one name, as in `gpusol mark train`. An empty one ends the phase");
  return {};
}

}  // namespace

Command mark_command() {
  return {.name = "mark",
          .summary = "Name the phase that begins now, from inside a job under `gpusol run`",
          .examples = "  gpusol run -- sh -c 'gpusol mark load; ./prepare; gpusol mark train; ./train'",
          .operands = Operands::Name,
          .complete = complete_mark,
          .run = run_mark};
}

}  // namespace gpusol::cli
