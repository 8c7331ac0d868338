#include "commands/command.hpp"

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
  return command.run(options, shared, log);
}

ExitCode usage_code_of(const Command& command) {
  return command.operands == Operands::Command ? ExitCode::RunFailed : ExitCode::BadInput;
}

std::vector<OptionGroup> shared_groups_of(const Command& command) {
  const Operands operands = command.operands;
  if (operands == Operands::Name) return {};
  if (operands == Operands::Profiles) return {{"For gpusol itself", program_options}};
  std::vector<OptionGroup> groups;
  if (command.uses_agents) groups.push_back({"For agents", agent_options});
  if (command.uses_prometheus) groups.push_back({"For fleets", prometheus_options});
  if (operands != Operands::Offline && operands != Operands::SpanOrCommand) {
    groups.push_back({"For any source", any_source_options});
    groups.push_back({"For findings", finding_options});
    groups.push_back({"For this machine", live_options});
    groups.push_back({"For inference servers", server_options});
  }
  if (operands != Operands::SpanOrCommand) groups.push_back({"For ceilings and MFU", model_options});
  if (operands == Operands::Sources) groups.push_back({"For files", file_options});
  groups.push_back({"For gpusol itself", program_options});
  return groups;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options;
  options.append_range(command.options);
  options.append_range(command.more_options);
  for (const OptionGroup& group : shared_groups_of(command)) options.append_range(group.options);
  return options;
}

}  // namespace gpusol
