#include "cli/parser.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <ranges>

#include "cli/shared_options.hpp"

namespace gpusol::cli {
namespace {

void declare(CLI::App& app, const OptionGroup& group, Arguments& arguments) {
  for (const auto& option : group.options) {
    const std::string name{option.name};
    const std::string help{option.help};
    const auto keep = [&arguments, name](const CLI::results_t& values) {
      arguments.options[name] = values;
      return true;
    };
    CLI::Option* declared = nullptr;
    if (option.value.empty()) {
      declared = app.add_flag_callback("--" + name, [keep] { keep({}); }, help);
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
  const bool reads_files = command.operands == Operands::Sources;
  if (reads_files) {
    sub->add_option("SOURCE", invocation.arguments.sources,
                    "Logs or recordings, or - for standard input (default: this machine)")
        ->type_name("");
  }
  declare(*sub, {.title = "OPTIONS", .options = command.options}, invocation.arguments);
  for (const auto& group : shared_options()) {
    if (reads_files || !group.is_for_files) declare(*sub, group, invocation.arguments);
  }
  sub->footer(fmt::format("Examples:\n{}\n", command.examples));
  sub->callback([&] { invocation.command = &command; });
}

// Puts the command first, so that options may stand before it, and supplies the default one.
std::vector<std::string> with_command_first(std::span<const std::string_view> words,
                                            std::span<const Command> commands) {
  std::vector<std::string> ordered(words.begin(), words.end());
  const auto named = std::ranges::find_first_of(ordered, commands, {}, {}, &Command::name);
  const auto is_about_program = [](std::string_view word) {
    return word == "-h" || word == "--help" || word == "--version";
  };
  if (named != ordered.end()) {
    std::rotate(ordered.begin(), named, named + 1);
  } else if (std::ranges::none_of(words, is_about_program)) {
    ordered.emplace(ordered.begin(), commands.front().name);
  }
  return ordered;
}

}  // namespace

Result<Invocation> parse_command_line(std::span<const std::string_view> words,
                                      std::span<const Command> commands) {
  if (!words.empty() && !words.front().starts_with('-') &&
      !std::ranges::contains(commands, words.front(), &Command::name)) {
    return failure("there is no command '{}'. Choose from {}; to read a log, use `gpusol report FILE`",
                   words.front(), fmt::join(commands | std::views::transform(&Command::name), ", "));
  }
  Invocation invocation;
  CLI::App app{"How much of each GPU's speed of light (SOL) a job really uses.", "gpusol"};
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->right_column_width(50);
  app.set_version_flag("--version", "gpusol " GPUSOL_VERSION);
  app.require_subcommand(0, 1);
  for (const auto& command : commands) declare(app, command, invocation);
  app.footer("Without a command, gpusol shows the status. `gpusol COMMAND --help` has examples.\n");

  auto ordered = with_command_first(words, commands);
  const std::string command = ordered.front();
  std::ranges::reverse(ordered);  // As CLI11 wants them.
  try {
    app.parse(ordered);
  } catch (const CLI::CallForVersion&) {
    invocation.text = app.version() + '\n';
  } catch (const CLI::Success&) {
    invocation.text = app.help();
  } catch (const CLI::ParseError& error) {
    return failure("{}. See `gpusol {} --help`", error.what(), command);
  }
  return invocation;
}

}  // namespace gpusol::cli
