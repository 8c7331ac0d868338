#pragma once

#include "commands/options/option_reader.hpp"

namespace gpusol {

class Log;
struct SharedOptions;

/// What a command takes beside its options. The last three read no source.
enum class Operands : std::uint8_t { Sources, Profiles, None, Command, Name, Offline, SpanOrCommand };

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  Operands operands = Operands::Sources;
  std::span<const Option> options;  ///< Beside the shared ones.
  std::span<const Option> more_options;
  bool uses_agents = false, uses_prometheus = false;
  CommandResult<> (*run)(OptionReader& options, const SharedOptions& shared, const Log& log) = nullptr;
};

/// Makes a command's `run` of two functions. `ReadRequest` turns the options into the command's own request,
/// and `Run` gets that unless there was a mistake in them.
template <auto ReadRequest, auto Run>
CommandResult<> read_and_run(OptionReader& options, const SharedOptions& shared, const Log& log) {
  const auto request = ReadRequest(options, shared);
  if (options.has_failed()) return options.first_error();
  return Run(request, log);
}

/// Reads the shared options, replaces `log` by the one that they ask for, and runs the command.
CommandResult<> execute_command(const Command& command, Arguments arguments, Log& log);

/// The exit code for a mistake in the command's options.
ExitCode usage_code_of(const Command& command);

/// The groups of shared options that the command takes, in the order of its help.
std::vector<OptionGroup> shared_groups_of(const Command& command);

/// All that the command takes: its own, and then the shared ones.
std::vector<Option> options_of(const Command& command);

}  // namespace gpusol
