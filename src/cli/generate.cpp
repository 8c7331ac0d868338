#include "cli/generate.hpp"

#include <array>

#include "cli/manuals.hpp"
#include "views/text/reference.hpp"

namespace gpusol::cli {
namespace {

struct GenerateRequest {
  std::string (*write)() = nullptr;
};

GenerateRequest read_generate_request(OptionReader& options, const SharedOptions& /*shared*/) {
  constexpr auto names = std::to_array<std::string_view>({"bash", "zsh", "fish", "man", "reference"});
  constexpr std::array writers{bash_completion, zsh_completion, fish_completion, man_page, metric_reference};
  const auto position = parse_choice(options.words().size() == 1 ? options.words().front() : "", names);
  if (position) return {writers.at(*position)};
  options.reject("say what to generate: " + position.error());
  return {};
}

CommandResult<> run_generate(const GenerateRequest& request, const Log& /*log*/) {
  return print_result(request.write());
}

}  // namespace

constexpr Command generate_command{.name = "generate",
                                   .task = Task::SetUp,
                                   .summary = "Print shell completions, the man page or the list of metrics",
                                   .description =
                                       "NAME is bash, zsh or fish for that shell's completions, man for the "
                                       "man page, or reference for the list of all metrics.",
                                   .examples =
                                       "  source <(gpusol generate bash)        or zsh, or fish\n"
                                       "  gpusol generate man | man -l -\n"
                                       "  gpusol generate reference",
                                   .operands = Operands::Name,
                                   .run = read_and_run<read_generate_request, run_generate>};

}  // namespace gpusol::cli
