#include <array>

#include "cli/command.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto compare_options = std::to_array<Option>({{"json", "", "Print the comparison as JSON"}});

Result<> complete_compare(const Arguments& /*arguments*/, Request& request) {
  if (request.files.size() != 2)
    return failure("give two recordings or logs, as in `gpusol compare before.jsonl after.jsonl`");
  return {};
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Say what changed between two runs, and whether it is more than noise",
          .examples = "  gpusol compare before.jsonl.zst after.jsonl.zst",
          .options = compare_options,
          .complete = complete_compare,
          .run = run_compare};
}

}  // namespace gpusol::cli
