#include "commands/options/agent_options.hpp"

#include "commands/options/values.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

// Empty if none of them is there. A setting does not count, since it may be meant for the agent itself.
std::string_view first_on_command_line(const OptionReader& options,
                                       std::initializer_list<std::string_view> names) {
  const auto* found =
      std::ranges::find_if(names, [&](std::string_view name) { return options.is_on_command_line(name); });
  return found != names.end() ? *found : "";
}

}  // namespace

void read_remote_agents(OptionReader& options, AgentOptions& agent) {
  for (const std::string& text : options.entries("connect")) {
    auto url = parse_url(text, {"localhost", agent_port, ""}, true);
    if (!url || url->path.contains('?')) {
      options.reject("--connect: " + url.error_or("give an address without a query"));
      return;
    }
    if (url->path.ends_with('/')) url->path.pop_back();
    agent.remotes.push_back(std::move(*url));
  }
  // The agent's token file may be a setting that this user cannot read, and has no need of.
  if (agent.remotes.empty()) return;
  agent.token = options.read_secret("token-file", "GPUSOL_TOKEN");
  options.read("tls-ca", parse_existing_path, agent.ca_file);
}

void move_urls_to_connect(Arguments& arguments) {
  std::erase_if(arguments.sources, [&](const std::string& source) {
    if (!source.starts_with("http://") && !source.starts_with("https://")) return false;
    if (arguments.on_command_line.emplace("connect").second) arguments.options.erase("connect");
    arguments.options["connect"].push_back(source);
    return true;
  });
}

void read_agent_options(OptionReader& options, SourceOptions& source, const Log& log) {
  const bool prefers_local = options.read_switch("local");
  const auto direct_flag = first_on_command_line(
      options, {"local", "counters", "dcgm-url", "cupti", "nvml", "procfs", "sysfs", "kernel-log"});
  const auto sampling_flag =
      first_on_command_line(options, {"interval", "watch", "server", "no-discovery", "server-key-file",
                                      "model", "kubelet-logs", "kubelet-dir"});
  const bool connects = options.is_on_command_line("connect");
  if (!source.files.empty()) {
    if (connects) options.reject("--connect or an agent's URL cannot go with a file. Leave one of them out");
    return;
  }
  const bool needs_agent = connects || source.reads_agent_history();
  if (!direct_flag.empty() && needs_agent) {
    options.reject(fmt::format("--{} is for reading this machine directly, and cannot go with {}",
                               direct_flag,
                               connects ? "--connect" : "--from or --to, which need a file or an agent"));
  }
  if (!direct_flag.empty() || (prefers_local && !needs_agent)) return;

  AgentOptions& agent = source.live.agent;
  agent.socket = options.text("socket");
  read_remote_agents(options, agent);
  if (options.has_failed()) return;
  const bool samples = !sampling_flag.empty() && agent.remotes.empty() && !source.reads_agent_history();
  agent.use = samples ? AgentOptions::Use::Counters : AgentOptions::Use::Frames;
  if (!samples && !sampling_flag.empty() && options.words().empty())
    log.write(LogLevel::Warning,
              fmt::format("--{} has no effect: the agent's own options decide that", sampling_flag));
  if (source.reads_agent_history()) ask_for_history(options, source.selection, agent);
}

void ask_for_history(OptionReader& options, const Selection& selection, AgentOptions& agent) {
  const Time* from = selection.from ? std::get_if<Time>(&*selection.from) : nullptr;
  const Time* to = selection.to ? std::get_if<Time>(&*selection.to) : nullptr;
  if (from == nullptr || (selection.to && to == nullptr)) {
    options.reject(
        "to read an agent's history, give --from as a time, such as -2h or '2026-01-05 10:00'. --to, if "
        "given, must be a time too");
    return;
  }
  agent.follows = false;
  agent.request = "/api/v1/recording?from=" + to_rfc3339(*from);
  if (to != nullptr) agent.request += "&to=" + to_rfc3339(*to);
}

void ask_for_periods(OptionReader& options, SourceOptions& source, std::chrono::days usual_span,
                     std::chrono::minutes period, std::string_view without_past) {
  Selection& selection = source.selection;
  const TimeBound end = selection.to.value_or(wall_clock_now());
  if (!source.files.empty() || !std::holds_alternative<Time>(end)) return;
  if (!selection.from) selection.from = std::get<Time>(end) - usual_span;
  if (auto& fleet = source.prometheus) {
    fleet->from = std::get<Time>(selection.from.value_or(end));
    fleet->step = period;
    return;
  }
  AgentOptions& agent = source.live.agent;
  if (agent.use != AgentOptions::Use::Frames)
    options.reject(fmt::format("{}. Name a log, a history, an agent or --prometheus", without_past));
  ask_for_history(options, selection, agent);
  agent.request += fmt::format("&step={}m", period.count());
}

void ask_for_one_frame(const OptionReader& options, SourceOptions& source) {
  if (AgentOptions& agent = source.live.agent; agent.use == AgentOptions::Use::Frames) {
    agent.request = "/api/v1/live?recent=120&follow=false";
    agent.follows = false;
  }
  // GPM needs over 100 ms between its two samples, and a person should not have to wait.
  if (!options.has("interval")) source.live.interval = Seconds{0.15};
  source.selection.count = 1;
}

void use_only_agent_counters(OptionReader& options, AgentOptions& agent) {
  if (agent.use == AgentOptions::Use::Frames) agent.use = AgentOptions::Use::Counters;
  if (agent.remotes.size() > 1) options.reject("a job's GPUs come from one agent. Give --connect once");
  if (!agent.follows) options.reject("--from and --to cannot go with a running job. Leave them out");
}

}  // namespace gpusol
