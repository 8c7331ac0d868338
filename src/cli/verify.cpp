#include <array>

#include "cli/command.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto verify_options = std::to_array<Option>({
    {"json", "", "Print the result as JSON"},
    {"tolerance", "POINTS", "Exit with 3 if a reading is further from the arithmetic (default 2)"},
    {"force", "", "Run even on a GPU that others are using"},
    {"duration", "SPAN", "Measure each load for this long (default 2s)"},
    {"cublas", "PATH", "Take cuBLAS from this file or folder"},
    {"dcgm-refresh", "SPAN", "How often the exporter refreshes its figures (default 30s)"},
});

Result<> complete_verify(const Arguments& arguments, Request& request) {
  if (request.live.nvidia.route == SolSource::None)
    return failure("--counters none leaves nothing to verify. Choose a route, or auto");
  VerifyOptions& verify = request.verify;
  verify.force = arguments.has("force");
  verify.duration = std::exchange(request.selection.duration, std::nullopt).value_or(verify.duration);
  return first_error({read_option(arguments, "tolerance", parse_positive, verify.tolerance),
                      read_option(arguments, "cublas", parse_existing_path, verify.cublas),
                      read_option(arguments, "dcgm-refresh", parse_span, verify.dcgm_refresh)});
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Run work of known size on an idle GPU, and hold the readings against arithmetic",
          .examples =
              "  gpusol verify                         every route, on the first idle GPU\n"
              "  gpusol verify --devices 3 --counters pm-sampling --tolerance 1",
          .operands = Operands::None,
          .options = verify_options,
          .complete = complete_verify,
          .run = run_verify};
}

}  // namespace gpusol::cli
