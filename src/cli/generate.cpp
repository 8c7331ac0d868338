#include "cli/manuals.hpp"
#include "cli/values.hpp"
#include "views/text/reference.hpp"

namespace gpusol::cli {
namespace {

CommandResult<> run_generate(const Request& request, const Log& /*log*/) {
  const auto choose = one_of<std::string (*)()>({{"bash", bash_completion},
                                                 {"zsh", zsh_completion},
                                                 {"fish", fish_completion},
                                                 {"man", man_page},
                                                 {"reference", metric_reference}});
  const auto write = choose(request.words.size() == 1 ? request.words.front() : "");
  if (!write) return fail(ExitCode::BadInput, "say what to generate: {}", write.error());
  return print_result((*write)());
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Print a shell's completions, the man page or the reference of metrics",
          .examples =
              "  source <(gpusol generate bash)        or zsh, or fish\n"
              "  gpusol generate man | man -l -\n"
              "  gpusol generate reference",
          .operands = Operands::Name,
          .complete = [](const Arguments&, Request&) { return Result<>{}; },
          .run = run_generate};
}

}  // namespace gpusol::cli
