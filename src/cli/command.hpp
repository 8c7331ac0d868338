#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/common/frames.hpp"

// Commands declare their options as data, which keeps the argument parser to one source file.
namespace gpusol::cli {

struct Option {
  std::string_view name;   ///< Without "--".
  std::string_view value;  ///< What help calls its value. Empty for a flag.
  std::string_view help;
  bool repeats = false;
  bool is_setting = false;  ///< GPUSOL_NAME and the settings file can give it too.
};

constexpr Option setting(std::string_view name, std::string_view value, std::string_view help) {
  return {.name = name, .value = value, .help = help, .is_setting = true};
}

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
  enum class Scope : std::uint8_t { All, Models, Watching, Files } scope = Scope::Watching;
};

struct Arguments {
  std::vector<std::string> sources;
  std::vector<std::string> words;                                        ///< Operands of any other kind.
  std::map<std::string, std::vector<std::string>, std::less<>> options;  ///< Only those that were given.

  std::set<std::string, std::less<>> flagged;  ///< Those of them that stood on the command line.

  [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }

  [[nodiscard]] std::vector<std::string> all(std::string_view name) const {
    return has(name) ? options.find(name)->second : std::vector<std::string>{};
  }

  [[nodiscard]] std::string value_or(std::string_view name, std::string fallback) const {
    auto values = all(name);
    return values.empty() ? std::move(fallback) : std::move(values.back());
  }
};

/// What a command takes beside its options. The last two read no source.
enum class Operands : std::uint8_t { Sources, None, Command, Name, Offline, SpanOrCommand };

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  Operands operands = Operands::Sources;
  std::span<const Option> options;  ///< Beside the shared ones.
  std::span<const Option> more_options;
  bool uses_agents = false, uses_prometheus = false;
  /// Adds the command's own options and defaults to what the shared options gave.
  Result<> (*complete)(const Arguments&, Request&);
  CommandResult<> (*run)(const Request&, const Log&);
};

Command top_command();
Command status_command();
Command stream_command();
Command report_command();
Command run_command();
Command mark_command();
Command compare_command();
Command ceiling_command();
Command endpoints_command();
Command plan_command();
Command serve_command();
Command pause_command();
Command health_command();
Command doctor_command();
Command verify_command();
Command generate_command();

inline constexpr std::string_view program_summary =
    "How much of each GPU's speed of light (SOL) a job really uses";

std::span<const Command> all_commands();

/// All that the command takes: its own, and the shared ones.
std::vector<OptionGroup> groups_of(const Command& command);
std::vector<Option> options_of(const Command& command);

}  // namespace gpusol::cli
