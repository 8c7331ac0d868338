#include <array>

#include "cli/command.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto doctor_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    {"chip", "NAME", "Only plan PM sampling's counters for a chip such as GH100. It needs no GPU"},
});

Result<> complete_doctor(const Arguments& arguments, Request& request) {
  request.chip = arguments.value_or("chip", "");
  if (arguments.has("chip") && request.chip.empty())
    return failure("--chip needs a chip's name, such as GH100");
  return {};
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Say why a figure is missing on this machine, and how to get it",
          .examples =
              "  gpusol doctor\n"
              "  gpusol doctor --dcgm-url localhost:9400\n"
              "  gpusol doctor --chip GA100 --json",
          .operands = Operands::None,
          .options = doctor_options,
          .complete = complete_doctor,
          .run = run_doctor};
}

}  // namespace gpusol::cli
