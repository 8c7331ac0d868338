#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/all_commands.hpp"
#include "os/term/terminal.hpp"

namespace gpusol::cli {
namespace {

void declare(CLI::App& app, const OptionGroup& group, Arguments& arguments) {
  for (const auto& option : group.options) {
    const std::string name{option.name};
    const std::string help{option.help};
    const auto keep = [&arguments, name](const CLI::results_t& values) {
      arguments.options[name] = values;
      arguments.on_command_line.insert(name);
      return true;
    };
    CLI::Option* declared = nullptr;
    if (option.value.empty()) {
      declared = app.add_flag_callback("--" + name, [keep] { keep({"true"}); }, help);
    } else {
      declared = app.add_option("--" + name, keep, help)->type_name(std::string{option.value});
      declared->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll
                                                   : CLI::MultiOptionPolicy::TakeLast);
    }
    declared->group(std::string{group.title});
  }
}

void declare(CLI::App& app, const Command& command, Invocation& invocation) {
  auto* sub = app.add_subcommand(std::string{command.name}, std::string{command.summary});
  if (command.operands == Operands::Sources) {
    sub->add_option(
           "SOURCE", invocation.arguments.sources,
           "Logs, recordings, a history, an agent's URL, or - for standard input (default: this machine)")
        ->type_name("");
  }
  if (command.operands == Operands::Profiles) {
    sub->add_option(
           "FILE", invocation.arguments.sources,
           "Files of PyTorch's profiler, Nsight or rocprofv3, a folder of ranks, or - for standard input")
        ->type_name("");
  }
  if (command.operands == Operands::Command) {
    sub->add_option("COMMAND", invocation.arguments.words, "The job, with its arguments")->type_name("");
  }
  if (command.operands == Operands::Name)
    sub->add_option("NAME", invocation.arguments.words, "As in the examples")->type_name("");
  if (command.operands == Operands::SpanOrCommand) {
    sub->add_option("SPAN", invocation.arguments.sources,
                    "For how long (default 5m). Or give a command after --")
        ->type_name("");
  }
  declare(*sub, {"OPTIONS", command.options}, invocation.arguments);
  declare(*sub, {"OPTIONS", command.more_options}, invocation.arguments);
  for (const OptionGroup& group : shared_groups_of(command)) declare(*sub, group, invocation.arguments);
  sub->footer(fmt::format("Examples:\n{}\n", command.examples));
  sub->callback([&] { invocation.command = &command; });
}

// Puts the command first, so that options may stand before it, and supplies the default one.
std::vector<std::string> with_command_first(std::span<const std::string_view> words) {
  std::vector<std::string> ordered(words.begin(), words.end());
  if (!ordered.empty() && ordered.front().starts_with('-')) {
    const auto end = std::ranges::find(ordered, "--");
    std::replace(ordered.begin(), end, std::string{"--endpoints"}, std::string{"endpoints"});
  }
  const auto named =
      std::ranges::find_if(ordered, [](const std::string& word) { return find_command(word) != nullptr; });
  const auto is_about_program = [](std::string_view word) {
    return word == "-h" || word == "--help" || word == "--version";
  };
  if (named != ordered.end()) {
    std::rotate(ordered.begin(), named, named + 1);
  } else if (std::ranges::none_of(words, is_about_program)) {
    const bool wants_screen = is_interactive() && !std::ranges::contains(words, "--json");
    ordered.emplace(ordered.begin(), wants_screen ? "top" : "status");
  }
  return ordered;
}

// Removes the job from `run`'s words: all after "--", or from the first word that is no option. The
// argument parser never sees it, and so cannot split or expand any of it.
std::vector<std::string> take_job(std::vector<std::string>& words, const Command& command) {
  const bool needs_dashes = command.operands == Operands::SpanOrCommand;
  if (!needs_dashes && command.operands != Operands::Command) return {};
  const auto options = options_of(command);
  const auto is_flag = [&](std::string_view word) {
    return word.contains('=') || word == "-h" || word == "--help" ||
           std::ranges::any_of(options, [&](const Option& option) {
             return option.value.empty() && word.substr(2) == option.name;
           });
  };
  auto first = needs_dashes ? std::ranges::find(words, "--") : words.begin() + 1;
  while (first != words.end() && *first != "--" && first->size() > 1 && first->starts_with('-'))
    first += is_flag(*first) || first + 1 == words.end() || first[1] == "--" ? 1 : 2;
  std::vector<std::string> job(first != words.end() && *first == "--" ? first + 1 : first, words.end());
  words.erase(first, words.end());
  return job;
}

std::string command_names() {
  std::string names;
  for (const Command& command : all_commands()) names.append(names.empty() ? "" : ", ").append(command.name);
  return names;
}

}  // namespace

CommandResult<Invocation> parse_command_line(std::span<const std::string_view> words) {
  auto ordered = with_command_first(words);
  const std::string name = ordered.front();
  const Command* named = find_command(name);
  const ExitCode usage_code = named != nullptr ? usage_code_of(*named) : ExitCode::BadInput;
  if (!words.empty() && !words.front().starts_with('-') && find_command(words.front()) == nullptr) {
    return fail(usage_code,
                "there is no command '{}'. Choose from {}; to read a log, use `gpusol report FILE`",
                words.front(), command_names());
  }
  Invocation invocation;
  CLI::App app{std::string{program_summary} + '.', "gpusol"};
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->right_column_width(50);
  app.set_version_flag("--version", "gpusol " GPUSOL_VERSION);
  app.require_subcommand(0, 1);
  for (const auto& command : all_commands()) declare(app, command, invocation);
  app.footer(
      "Without a command, gpusol is top in a terminal, and else status.\n`gpusol COMMAND --help` has "
      "examples.\n");

  const auto job = named != nullptr ? take_job(ordered, *named) : std::vector<std::string>{};
  std::ranges::reverse(ordered);  // As CLI11 wants them.
  try {
    app.parse(ordered);
  } catch (const CLI::CallForVersion&) {
    invocation.text = app.version() + '\n';
  } catch (const CLI::Success&) {
    invocation.text = app.help();
  } catch (const CLI::ParseError& error) {
    return fail(usage_code, "{}. See `gpusol {} --help`", error.what(), name);
  }
  invocation.arguments.words.append_range(job);
  return invocation;
}

}  // namespace gpusol::cli
