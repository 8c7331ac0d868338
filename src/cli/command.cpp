#include "cli/command.hpp"

#include <array>

#include "cli/agent_options.hpp"
#include "cli/prometheus_options.hpp"
#include "cli/shared_options.hpp"

namespace gpusol::cli {

std::span<const Command> all_commands() {
  static const std::array commands{
      top_command(),       status_command(),  stream_command(), run_command(),
      report_command(),    compare_command(), mark_command(),   ceiling_command(),
      endpoints_command(), plan_command(),    serve_command(),  pause_command(),
      health_command(),    doctor_command(),  verify_command(), generate_command()};
  return commands;
}

std::vector<OptionGroup> groups_of(const Command& command) {
  if (command.operands == Operands::Name) return {};
  std::vector<OptionGroup> groups{{"OPTIONS", command.options}, {"OPTIONS", command.more_options}};
  if (command.uses_agents) groups.push_back({"For agents", agent_options});
  if (command.uses_prometheus) groups.push_back({"For fleets", prometheus_options});
  using Scope = OptionGroup::Scope;
  Scope widest = command.operands == Operands::Sources ? Scope::Files : Scope::Watching;
  if (command.operands == Operands::Offline) widest = Scope::Models;
  if (command.operands == Operands::SpanOrCommand) widest = Scope::All;
  std::ranges::copy_if(shared_options(), std::back_inserter(groups),
                       [&](const OptionGroup& group) { return group.scope <= widest; });
  return groups;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options;
  for (const OptionGroup& group : groups_of(command)) options.append_range(group.options);
  return options;
}

}  // namespace gpusol::cli
