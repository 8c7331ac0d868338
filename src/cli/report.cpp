#include <array>

#include "app/commands.hpp"
#include "cli/command.hpp"

namespace gpusol::cli {
namespace {

constexpr auto options = std::to_array<Option>({
    {"json", "", "Print the report as JSON"},
    {"duration", "SPAN", "Cover this long (default: all of a file, or 10s of this machine)"},
});

Result<> complete(const Arguments& /*arguments*/, Request& request) {
  if (request.files.empty() && !request.selection.duration) request.selection.duration = Seconds{10};
  return {};
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Sum up logs or recordings: statistics, sparklines and where the peak went",
          .examples =
              "  gpusol report gpu.csv\n"
              "  gpusol report --json run.jsonl.zst --from 5m\n"
              "  gpusol report raw.csv --columns timestamp,utilization.gpu,memory.used\n"
              "  gpusol report own.csv --map ts=time --map card=gpu \\\n"
              "      --map tensor=counters.tensor_pct:ratio --map used=memory.used_bytes:MiB",
          .options = options,
          .complete = complete,
          .run = run_report};
}

}  // namespace gpusol::cli
