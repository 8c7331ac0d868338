#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include <fmt/ranges.h>
#include "base/suggestion.hpp"
#include "cli/all_commands.hpp"
#include "cli/help.hpp"
#include "os/term/terminal.hpp"

namespace gpusol::cli {
namespace {

bool asks_for_help(std::string_view word) { return word == "-h" || word == "--help"; }

void declare(CLI::App& app, const Option& option, Arguments& arguments) {
  const std::string name{option.name};
  const auto keep = [&arguments, name](const CLI::results_t& values) {
    arguments.options[name] = values;
    arguments.on_command_line.insert(name);
    return true;
  };
  if (option.value.empty()) {
    app.add_flag_callback("--" + name, [keep] { keep({"true"}); });
  } else {
    app.add_option("--" + name, keep)
        ->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll
                                             : CLI::MultiOptionPolicy::TakeLast);
  }
}

void declare(CLI::App& app, const Command& command, Arguments& arguments) {
  const Operands operands = command.operands;
  if (operands != Operands::None && operands != Operands::Offline) {
    const bool takes_words = operands == Operands::Command || operands == Operands::Name;
    app.add_option("OPERAND", takes_words ? arguments.words : arguments.sources);
  }
  for (const Option& option : options_of(command)) declare(app, option, arguments);
}

// Puts the command first, so that options may stand before it, and supplies the default one.
std::vector<std::string> with_command_first(std::span<const std::string_view> words) {
  std::vector<std::string> ordered(words.begin(), words.end());
  if (!ordered.empty() && ordered.front() == "help") ordered.front() = "--help";
  if (!ordered.empty() && ordered.front().starts_with('-')) {
    const auto end = std::ranges::find(ordered, "--");
    std::replace(ordered.begin(), end, std::string{"--endpoints"}, std::string{"endpoints"});
  }
  const auto named =
      std::ranges::find_if(ordered, [](const std::string& word) { return find_command(word) != nullptr; });
  const auto is_about_program = [](std::string_view word) {
    return asks_for_help(word) || word == "--version";
  };
  if (named != ordered.end()) {
    std::rotate(ordered.begin(), named, named + 1);
  } else if (std::ranges::none_of(ordered, is_about_program)) {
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
    return word.contains('=') || asks_for_help(word) ||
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

std::string unknown_command_text(std::string_view word) {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) names.emplace_back(command.name);
  return fmt::format(
      "there is no command '{}'.{} `gpusol --help` lists them, and `gpusol report FILE` reads a log", word,
      suggestion(word, names));
}

std::string unexpected_words_text(const Command& command, const std::vector<std::string>& words) {
  const std::string& first = words.front();
  if (!first.starts_with('-') || first == "-" || first == "--")
    return fmt::format("`{}` takes only options, and not '{}'.", command.name, fmt::join(words, " "));
  const std::string flag = first.substr(0, first.find('='));
  std::vector<std::string> flags;
  for (const Option& option : listed_options_of(command)) {
    // Some part of a much longer name is like almost any word.
    if (option.name.size() <= flag.size() || option.name.starts_with(flag.substr(2)))
      flags.push_back(fmt::format("--{}", option.name));
  }
  return fmt::format("`{}` has no option {}.{}", command.name, flag,
                     flag.size() > 4 ? suggestion(flag, flags) : "");
}

// Every option takes text, so only a flag's value can fail to convert.
std::string flag_with_value_text(const Command& command, std::string_view complaint) {
  for (const Option& option : options_of(command)) {
    if (complaint.contains(fmt::format(": --{} = ", option.name)))
      return fmt::format("--{} takes no value. Give it alone, or leave it out.", option.name);
  }
  return "--help takes no value.";
}

CommandResult<Invocation> parse_options(const Command& command, std::vector<std::string> words) {
  Invocation invocation{.command = &command};
  CLI::App app;
  declare(app, command, invocation.arguments);
  const auto job = take_job(words, command);
  const std::string last = words.back();
  const auto mistake = [&](const std::string& text) {
    return fail(usage_code_of(command), "{} See `gpusol {} --help`", text, command.name);
  };
  try {
    app.parse(std::vector(words.rbegin(), words.rend() - 1));  // CLI11 wants them backwards.
  } catch (const CLI::Success&) {
    return Invocation{.text = command_help(command)};
  } catch (const CLI::ExtrasError&) {
    return mistake(unexpected_words_text(command, app.remaining()));
  } catch (const CLI::ArgumentMismatch&) {
    return mistake(last + " needs a value.");
  } catch (const CLI::ConversionError& error) {
    return mistake(flag_with_value_text(command, error.what()));
  } catch (const CLI::ParseError& error) {
    return mistake(fmt::format("{}.", error.what()));
  }
  invocation.arguments.words.append_range(job);
  return invocation;
}

}  // namespace

CommandResult<Invocation> parse_command_line(std::span<const std::string_view> words) {
  const std::string_view first = words.empty() ? "-" : words.front();
  if (!first.starts_with('-') && first != "help" && find_command(first) == nullptr)
    return fail(ExitCode::BadInput, "{}", unknown_command_text(first));
  auto ordered = with_command_first(words);
  if (const Command* command = find_command(ordered.front()))
    return parse_options(*command, std::move(ordered));
  return Invocation{.text = std::ranges::any_of(ordered, asks_for_help) ? program_help()
                                                                        : "gpusol " GPUSOL_VERSION "\n"};
}

}  // namespace gpusol::cli
