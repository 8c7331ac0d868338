#include "cli/manuals.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include <utility>
#include "base/strings.hpp"
#include "cli/all_commands.hpp"
#include "cli/help.hpp"

namespace gpusol::cli {
namespace {

std::string with_escapes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) escaped.append(special.contains(c) ? "\\" : "").push_back(c);
  return escaped;
}

std::string shell_quoted(std::string_view text) { return '"' + with_escapes(text, "\"\\$") + '"'; }

std::string roff(std::string_view text) { return "\\&" + with_escapes(text, "\\-"); }

std::string roff_options(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options)
    text += fmt::format(".TP\n\\fB\\-\\-{}\\fR \\fI{}\\fR\n{}\n", roff(option.name), roff(option.value),
                        roff(description_of(option)));
  return text;
}

// Shared options are only named here, and are described once at the end of the page.
std::string roff_command(const Command& command) {
  std::string text = fmt::format(".SS {}\n{}.\n{}\n.PP\n.nf\n", roff(usage_of(command)),
                                 roff(command.summary), roff(command.description));
  for (const auto line : split(command.examples, '\n')) text += roff(line) + '\n';
  text += ".fi\n";
  std::vector<std::string> shared;
  for (const ListedGroup& group : listed_groups_of(command)) {
    if (!group.is_shared) {
      text += roff_options(group.options);
      continue;
    }
    for (const Option& option : group.options) shared.push_back(roff(fmt::format("--{}", option.name)));
  }
  return shared.empty() ? text : fmt::format("{}.PP\nShared options: {}.\n", text, fmt::join(shared, ", "));
}

std::string roff_shared_options() {
  std::vector<ListedGroup> groups;
  for (const Command& command : all_commands()) {
    for (const ListedGroup& group : listed_groups_of(command)) {
      if (!group.is_shared) continue;
      auto same = std::ranges::find(groups, group.title, &ListedGroup::title);
      if (same == groups.end()) same = groups.insert(same, {.title = group.title});
      for (const Option& option : group.options) {
        if (!std::ranges::contains(same->options, option.name, &Option::name))
          same->options.push_back(option);
      }
    }
  }
  std::string text = ".SH SHARED OPTIONS\n";
  for (const ListedGroup& group : groups)
    text += fmt::format(".SS {}\n{}", group.title, roff_options(group.options));
  return text;
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    std::string flags;
    for (const Option& option : listed_options_of(command)) flags += fmt::format("--{} ", option.name);
    cases += fmt::format("    {}) words='{}--help' ;;\n", command.name, flags);
  }
  return fmt::format(R"(_gpusol() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words='{}--help --version'
  if ((COMP_CWORD > 1)); then
    [[ $word == -* && " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* ]] || return
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _gpusol gpusol
)",
                     names, cases);
}

std::string zsh_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("    {}\n", shell_quoted(fmt::format("{}:{}", command.name, command.summary)));
    cases += fmt::format("    {}) _arguments -S", command.name);
    for (const Option& option : listed_options_of(command)) {
      cases += " \\\n      " + shell_quoted(fmt::format("{}--{}[{}]{}", option.repeats ? "*" : "",
                                                        option.name, with_escapes(option.help, "[]:"),
                                                        option.value.empty() ? "" : ":value:_files"));
    }
    cases += " '*:file:_files' ;;\n";
  }
  std::string text = fmt::format(R"(#compdef gpusol
_gpusol() {{
  local -a names=(
{}  )
  if ((CURRENT == 2)); then _describe command names; return; fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _gpusol "$@"; else compdef _gpusol gpusol; fi
)",
                                 names, cases);
  // Between double quotes, these would run a command.
  std::ranges::replace(text, '`', '\'');
  return text;
}

std::string fish_completion() {
  std::string text;
  for (const Command& command : all_commands()) {
    text += fmt::format("complete -c gpusol -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                        shell_quoted(command.summary));
    for (const Option& option : listed_options_of(command)) {
      text +=
          fmt::format("complete -c gpusol -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", command.name,
                      option.name, option.value.empty() ? "" : " -r", shell_quoted(option.help));
    }
  }
  return text;
}

std::string man_page() {
  std::string text =
      fmt::format(R"(.TH GPUSOL 1 "" "gpusol {}"
.nh
.ad l
.SH NAME
gpusol \- {}
.SH SYNOPSIS
\fBgpusol\fR [\fICOMMAND\fR] [\fIOPTION\fR]... [\fISOURCE\fR]...
.SH DESCRIPTION
{}
.PP
{}
{}
A SPAN is a length of time, such as 200ms, 30s or 1h30m.
A figure that cannot be read is a dash or null, with its reason.
)",
                  GPUSOL_VERSION, program_summary, program_description, default_command_text, source_text);
  for (std::size_t task = 0; task < task_titles.size(); ++task) {
    text += fmt::format(".SH Commands: {}\n", task_titles.at(task));
    for (const Command& command : all_commands()) {
      if (std::to_underlying(command.task) == task) text += roff_command(command);
    }
  }
  return text + roff_shared_options() + R"(.SH EXIT STATUS
0 when done, 1 after a failure, 2 for wrong usage or input, and 3 if a check did not hold.
\fBrun\fR exits as its job did, and with 125 for a failure of its own.
.SH FILES
Settings are in \fI~/.config/gpusol/config.toml\fR or \fI/etc/gpusol/config.toml\fR, or in variables such as GPUSOL_LOG_LEVEL.
The whole manual is in \fIshare/doc/gpusol\fR.
)";
}

}  // namespace gpusol::cli
