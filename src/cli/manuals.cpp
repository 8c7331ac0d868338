#include "cli/manuals.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/strings.hpp"
#include "cli/all_commands.hpp"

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
                        roff(option.help));
  return text;
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    std::string flags;
    for (const Option& option : options_of(command)) flags += fmt::format("--{} ", option.name);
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
    for (const Option& option : options_of(command)) {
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
    for (const Option& option : options_of(command)) {
      text +=
          fmt::format("complete -c gpusol -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n", command.name,
                      option.name, option.value.empty() ? "" : " -r", shell_quoted(option.help));
    }
  }
  return text;
}

std::string man_page() {
  std::string text = fmt::format(R"(.TH GPUSOL 1 "" "gpusol {}"
.nh
.ad l
.SH NAME
gpusol \- {}
.SH SYNOPSIS
\fBgpusol\fR [\fICOMMAND\fR] [\fIOPTION\fR]... [\fISOURCE\fR]...
.SH DESCRIPTION
Without a command, gpusol is \fBtop\fR in a terminal, and else \fBstatus\fR.
A source is a log, a recording, a history, an agent's URL, or \- for standard input. Without one, it is this machine.
A figure that cannot be read is a dash or null, with its reason.
.SH COMMANDS
)",
                                 GPUSOL_VERSION, program_summary);
  std::map<std::string_view, std::pair<std::span<const Option>, std::vector<std::string_view>>> shared;
  for (const Command& command : all_commands()) {
    text += fmt::format(".SS {}\n{}.\n.PP\n.nf\n", command.name, roff(command.summary));
    for (const auto line : split(command.examples, '\n')) text += roff(line) + '\n';
    text += ".fi\n" + roff_options(command.options) + roff_options(command.more_options);
    for (const OptionGroup& group : shared_groups_of(command)) {
      shared[group.title].first = group.options;
      shared[group.title].second.push_back(command.name);
    }
  }
  text += ".SH SHARED OPTIONS\n";
  for (const auto& [title, group] : shared)
    text +=
        fmt::format(".SS {}\nIn {}.\n{}", title, fmt::join(group.second, ", "), roff_options(group.first));
  return text + R"(.SH EXIT STATUS
0 when done, 1 after a failure, 2 for wrong usage or input, and 3 if a check did not hold.
\fBrun\fR exits as its job did, and with 125 for a failure of its own.
.SH FILES
Settings are in \fI~/.config/gpusol/config.toml\fR or \fI/etc/gpusol/config.toml\fR, or in variables such as GPUSOL_LOG_LEVEL.
The whole manual is in \fIshare/doc/gpusol\fR.
)";
}

}  // namespace gpusol::cli
