#include "cli/agent_options.hpp"

#include "cli/values.hpp"

namespace gpusol::cli {
namespace {

using Names = std::initializer_list<std::string_view>;

// The first of them that stood on the command line. A setting may be meant for the agent itself.
std::string_view flagged(const Arguments& arguments, Names names) {
  const auto* found =
      std::ranges::find_if(names, [&](std::string_view name) { return arguments.flagged.contains(name); });
  return found != names.end() ? *found : "";
}

Result<> read_remotes(const Arguments& arguments, AgentOptions& options) {
  for (const std::string& list : arguments.all("connect")) {
    for (const std::string& text : list_in(list)) {
      auto url = parse_url(text, {"localhost", agent_port, ""}, true);
      if (!url || url->path.contains('?'))
        return failure("--connect: {}", url.error_or("give an address without a query"));
      if (url->path.ends_with('/')) url->path.pop_back();
      options.remotes.push_back(std::move(*url));
    }
  }
  // The agent's token file may be a setting that this user cannot read, and has no need of.
  if (options.remotes.empty()) return {};
  return read_secret(arguments, "token-file", "GPUSOL_TOKEN").and_then([&](const std::string& token) {
    options.token = token;
    return read_option(arguments, "tls-ca", parse_existing_path, options.ca_file);
  });
}

}  // namespace

Result<> ask_for_history(const Selection& selection, AgentOptions& options) {
  options.follows = false;
  options.request = "/api/v1/recording";
  for (const auto& [name, bound] : {std::pair{"?from=", selection.from}, {"&to=", selection.to}}) {
    const Time* time = bound ? std::get_if<Time>(&*bound) : nullptr;
    if (time != nullptr) options.request += name + to_rfc3339(*time);
    if (time == nullptr && (bound || !selection.from))
      return failure("an agent's history needs --from as a time, such as -2h, and so does --to");
  }
  return {};
}

void move_urls_to_connect(Arguments& arguments) {
  std::erase_if(arguments.sources, [&](const std::string& source) {
    if (!source.starts_with("http://") && !source.starts_with("https://")) return false;
    if (arguments.flagged.emplace("connect").second) arguments.options.erase("connect");
    arguments.options["connect"].push_back(source);
    return true;
  });
}

Result<> read_agent_options(const Arguments& arguments, Request& request, const Log& log) {
  AgentOptions& options = request.live.agent;
  bool is_direct = false;
  if (auto read = read_option(arguments, "local", parse_switch, is_direct); !read) return read;
  const auto direct =
      flagged(arguments, {"local", "counters", "dcgm-url", "cupti", "nvml", "procfs", "sysfs", "kernel-log"});
  const auto own = flagged(
      arguments, {"interval", "watch", "server", "no-discovery", "server-key-file", "model", "kubelet-logs"});
  const bool connects = arguments.flagged.contains("connect");
  if (connects && !request.files.empty())
    return failure("an agent cannot go with a file. Leave one of them out");
  if (!request.files.empty()) return {};
  if (!direct.empty() && (connects || request.looks_back()))
    return failure("--{} is for reading this machine directly, and cannot go with {}", direct,
                   connects ? "--connect" : "--from or --to, which need a file or an agent");
  if (!direct.empty() || (is_direct && !connects && !request.looks_back())) return {};

  options.socket = arguments.value_or("socket", "");
  if (auto read = read_remotes(arguments, options); !read) return read;
  const bool samples = !own.empty() && options.remotes.empty() && !request.looks_back();
  options.use = samples ? AgentOptions::Use::Counters : AgentOptions::Use::Frames;
  if (!samples && !own.empty() && request.words.empty())
    log.write(LogLevel::Warning, fmt::format("--{} has no effect: the agent's own options decide that", own));
  return request.looks_back() ? ask_for_history(request.selection, options) : Result<>{};
}

void look_only_once(const Arguments& arguments, Request& request) {
  if (AgentOptions& agent = request.live.agent; agent.use == AgentOptions::Use::Frames) {
    agent.request = "/api/v1/live?recent=120&follow=false";
    agent.follows = false;
  }
  // GPM needs over 100 ms between its two samples, and a person should not have to wait.
  if (!arguments.has("interval")) request.live.interval = Seconds{0.15};
  request.selection.count = 1;
}

Result<> use_only_counters(AgentOptions& options) {
  if (options.use == AgentOptions::Use::Frames) options.use = AgentOptions::Use::Counters;
  if (options.remotes.size() > 1) return failure("a job's GPUs come from one agent. Give --connect once");
  return options.follows ? Result<>{}
                         : failure("--from and --to cannot go with a running job. Leave them out");
}

}  // namespace gpusol::cli
