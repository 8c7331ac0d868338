#include <array>

#include "cli/command.hpp"
#include "cli/values.hpp"
#include "commands/commands.hpp"

namespace gpusol::cli {
namespace {

constexpr auto stream_options = std::to_array<Option>({
    {"json", "", "Print a frame of JSON on each line"},
    {"csv", "", "Print a row of CSV for each GPU"},
    {"count", "N", "Stop after N frames"},
    {"duration", "SPAN", "Stop after this long"},
    {"output", "FILE",
     "Add to a recording, or to a CSV file with --csv. A name that ends in .zst is compressed"},
});

Result<> complete_stream(const Arguments& arguments, Request& request) {
  if (arguments.has("csv") && arguments.has("json"))
    return failure("--json and --csv exclude each other. Choose one");
  request.output = arguments.value_or("output", "");
  if (request.output == "-") request.output.clear();
  const bool named_csv = request.output.ends_with(".csv") || request.output.ends_with(".csv.zst");
  if (arguments.has("csv") || (named_csv && !arguments.has("json"))) request.format = Format::Csv;
  return read_option(arguments, "count", parse_count, request.selection.count);
}

}  // namespace

Command stream_command() {
  return {.name = "stream",
          .summary = "Print or record a frame every interval",
          .examples =
              "  gpusol stream\n"
              "  gpusol stream --json --interval 200ms --count 50\n"
              "  gpusol stream --output run.jsonl.zst  record until Ctrl-C\n"
              "  gpusol stream --csv dmon.log          convert a log",
          .options = stream_options,
          .uses_agents = true,
          .complete = complete_stream,
          .run = run_stream};
}

}  // namespace gpusol::cli
