#include "cli/help.hpp"

#include <utility>

#include "cli/all_commands.hpp"
#include "views/text/format.hpp"

namespace gpusol::cli {
namespace {

std::string_view operand_words(Operands operands) {
  switch (operands) {
    case Operands::Sources: return " [SOURCE]...";
    case Operands::Runs: return " A B";
    case Operands::Profiles: return " FILE...";
    case Operands::Command: return " -- COMMAND...";
    case Operands::Name: return " NAME";
    case Operands::SpanOrCommand: return " [SPAN | -- COMMAND...]";
    default: return {};
  }
}

std::string operand_help(const Command& command) {
  switch (command.operands) {
    case Operands::Sources:
      return fmt::format("{} Without one, it is {}.", source_text,
                         command.reads_only_past ? "the history of this machine's agent" : "this machine");
    case Operands::Profiles:
      return "A FILE is from PyTorch's profiler, Nsight Systems, Nsight Compute or rocprofv3. It can also be "
             "a folder with one for each rank, or - for standard input.";
    case Operands::SpanOrCommand: return "The SPAN is 5m unless you give another.";
    default: return {};
  }
}

std::string option_lines(const Option& option) {
  constexpr std::size_t column = 26;
  const std::string flag =
      fmt::format("  --{}{}{}", option.name, option.value.empty() ? "" : " ", option.value);
  if (flag.size() + 2 <= column) return wrapped(fmt::format("{:<{}}", flag, column), description_of(option));
  return flag + '\n' + wrapped(std::string(column, ' '), description_of(option));
}

}  // namespace

std::string usage_of(const Command& command) {
  return fmt::format("gpusol {}{}{}", command.name, options_of(command).empty() ? "" : " [OPTION]...",
                     operand_words(command.operands));
}

std::string description_of(const Option& option) {
  return fmt::format("{}{}", option.help, option.repeats ? ". Can be repeated" : "");
}

std::string program_help() {
  std::string text = fmt::format("{}.\n{}\nUsage: gpusol [COMMAND] [OPTION]...\n", program_summary,
                                 wrapped("", program_description));
  for (std::size_t task = 0; task < task_titles.size(); ++task) {
    text += fmt::format("\n{}:\n", task_titles.at(task));
    for (const Command& command : all_commands()) {
      if (std::to_underlying(command.task) == task)
        text += wrapped(fmt::format("  {:<11}", command.name), command.summary);
    }
  }
  return fmt::format(
      "{}\n{}\n`gpusol COMMAND --help` has examples and options. `gpusol --version` names\nthe release.\n",
      text, default_command_text);
}

std::string command_help(const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n\n{}", command.summary, usage_of(command),
                                 wrapped("", command.description));
  if (const std::string operands = operand_help(command); !operands.empty())
    text += '\n' + wrapped("", operands);
  text += fmt::format("\nExamples:\n{}\n", command.examples);
  for (const ListedGroup& group : listed_groups_of(command)) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) text += option_lines(option);
  }
  return text;
}

}  // namespace gpusol::cli
