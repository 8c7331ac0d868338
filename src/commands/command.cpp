#include "commands/command.hpp"

#include "base/strings.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/clear_text.hpp"
#include "commands/options/output_files.hpp"
#include "commands/options/prometheus_options.hpp"
#include "commands/options/shared_options.hpp"

namespace gpusol {
namespace {

void explain_unread_servers(OptionReader& options, const SourceOptions& source, const Log& log) {
  const bool is_typed = options.is_on_command_line("server");
  if (is_typed && (!source.files.empty() || source.prometheus)) {
    options.reject(
        fmt::format("--server reads a server as it runs now, and cannot go with {}. Leave one of them out",
                    source.prometheus ? "--prometheus" : "a file"));
  } else if (!is_typed && source.files.empty() && !source.live.agent.remotes.empty()) {
    log.write(LogLevel::Warning, "the setting `server` has no effect: the agent's own options decide that");
  }
}

std::vector<OptionGroup> shared_groups_of(const Command& command) {
  const Operands operands = command.operands;
  const OptionGroup for_program{"Messages and settings", program_options};
  const OptionGroup for_models{"Models and GPU peaks", model_options};
  if (operands == Operands::Name) return {};
  if (operands == Operands::Profiles || operands == Operands::SpanOrCommand) return {for_program};
  if (operands == Operands::Offline) return {for_models, for_program};
  std::vector<OptionGroup> groups{{"Any source", any_source_options}};
  if (operands == Operands::Sources || operands == Operands::Runs) {
    groups.push_back({"A span of the past", time_span_options});
    groups.push_back({"Reading a log", file_options});
  }
  if (command.uses_agents) groups.push_back({"Reading an agent (`gpusol serve`)", agent_options});
  if (command.uses_prometheus) groups.push_back({"Reading Prometheus", prometheus_options});
  groups.push_back({"Reading this machine", live_options});
  groups.push_back({"Inference servers", server_options});
  groups.push_back({"Findings and cost", finding_options});
  groups.push_back(for_models);
  groups.push_back(for_program);
  return groups;
}

std::vector<ListedGroup> accepted_groups_of(const Command& command) {
  std::vector<ListedGroup> groups;
  std::set<std::string_view> names;
  const auto add = [&](const OptionGroup& group, bool is_shared) {
    groups.push_back({.title = group.title, .is_shared = is_shared});
    for (const Option& option : group.options) {
      if (names.insert(option.name).second) groups.back().options.push_back(option);
    }
  };
  for (const OptionGroup& group : command.groups) add(group, false);
  for (const OptionGroup& group : shared_groups_of(command)) add(group, true);
  return groups;
}

std::vector<Option> options_in(const std::vector<ListedGroup>& groups) {
  std::vector<Option> options;
  for (const ListedGroup& group : groups) options.append_range(group.options);
  return options;
}

void warn_of_unlisted_options(const Command& command, const Arguments& arguments, const Log& log) {
  const std::vector<Option> listed = listed_options_of(command);
  for (const std::string_view name : arguments.on_command_line) {
    if (!std::ranges::contains(listed, name, &Option::name))
      log.write(LogLevel::Warning,
                fmt::format("--{} does not apply to `{}`. Leave it out", name, command.name));
  }
}

}  // namespace

CommandResult<> execute_command(const Command& command, Arguments arguments, Log& log) {
  if (command.uses_agents) move_urls_to_connect(arguments);
  OptionReader options{arguments, usage_code_of(command)};
  check_output_files(options);
  log = open_log(options);
  SharedOptions shared = read_shared_options(options);
  if (command.uses_prometheus) read_prometheus_options(options, shared.source);
  if (command.uses_agents && !shared.source.prometheus) read_agent_options(options, shared.source, log);
  refuse_secrets_in_clear(options, shared.source);
  if (options.has("server")) explain_unread_servers(options, shared.source, log);
  if (options.has_failed()) return options.first_error();
  warn_of_unlisted_options(command, arguments, log);
  return command.run(options, shared, log);
}

ExitCode usage_code_of(const Command& command) {
  return command.operands == Operands::Command ? ExitCode::RunFailed : ExitCode::BadInput;
}

std::vector<ListedGroup> listed_groups_of(const Command& command) {
  std::vector<std::string_view> left_out;
  for (const std::string_view name : split(command.unlisted, ' ')) left_out.push_back(name);
  if (command.reads_only_past) {
    for (const Option& option : live_options) left_out.push_back(option.name);
    for (const Option& option : server_options) left_out.push_back(option.name);
  }
  std::vector<ListedGroup> groups = accepted_groups_of(command);
  for (ListedGroup& group : groups)
    std::erase_if(group.options,
                  [&](const Option& option) { return std::ranges::contains(left_out, option.name); });
  std::erase_if(groups, [](const ListedGroup& group) { return group.options.empty(); });
  return groups;
}

std::vector<Option> listed_options_of(const Command& command) {
  return options_in(listed_groups_of(command));
}

std::vector<Option> options_of(const Command& command) { return options_in(accepted_groups_of(command)); }

}  // namespace gpusol
