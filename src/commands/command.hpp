#pragma once

#include <array>
#include "commands/options/option_reader.hpp"

namespace gpusol {

class Log;
struct SharedOptions;

/// What a command takes beside its options. The last three read no source.
enum class Operands : std::uint8_t { Sources, Runs, Profiles, None, Command, Name, Offline, SpanOrCommand };

/// What the user wants to get done. The help has a heading for each.
enum class Task : std::uint8_t { Watch, SpeedUp, Serve, Save, Cluster, SetUp };

struct Command {
  std::string_view name;
  Task task = Task::SetUp;
  std::string_view summary;  ///< It must fit a line of the program's help.
  std::string_view description;
  std::string_view examples;
  Operands operands = Operands::Sources;
  std::array<OptionGroup, 4> groups;  ///< Its own options, which replace shared ones of the same name.
  std::string_view unlisted;          ///< Shared options that it accepts but has no use for, between spaces.
  bool reads_only_past = false;       ///< The options for this machine and its servers are then unlisted too.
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

struct ListedGroup {
  std::string_view title;
  std::vector<Option> options;
  bool is_shared = false;
};

/// The options that apply to the command, as its help shows them.
std::vector<ListedGroup> listed_groups_of(const Command& command);

/// The options of those groups.
std::vector<Option> listed_options_of(const Command& command);

/// All that the command accepts, so that one set of options can be given to several commands.
std::vector<Option> options_of(const Command& command);

}  // namespace gpusol
