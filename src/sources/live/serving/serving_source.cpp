#include "sources/live/serving/serving_source.hpp"

#include <ranges>

#include "model/catalogue.hpp"
#include "sources/device_name.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// Each has a process of its own.
constexpr std::size_t max_servers = 64;

std::size_t hash_of(const std::vector<Process>& processes) {
  std::size_t hash = 0;
  for (const Process& process : processes)
    hash = (hash * 1'000'003) + (process.pid * (process.gpus.size() + process.command.size()));
  return hash;
}

bool is_same_socket(const DiscoveredServer& left, const DiscoveredServer& right) {
  const auto identity = [](const DiscoveredServer& discovered) {
    return discovered.listener ? discovered.listener->identity : "";
  };
  return left.server.pid == right.server.pid && identity(left) == identity(right);
}

}  // namespace

ServingSource::ServingSource(ServingOptions options, std::string procfs, std::vector<std::string> devices,
                             Seconds interval)
    : options_{std::move(options)},
      procfs_{std::move(procfs)},
      devices_{std::move(devices)},
      interval_{interval} {}

void ServingSource::search(const Frame& frame) {
  const auto ports = options_.named | std::views::filter(&Url::is_loopback) |
                     std::views::transform(&Url::port) | std::ranges::to<std::vector>();
  std::map<std::string, Watch> found;
  for (const DiscoveredServer& discovered :
       find_servers(frame, procfs_, options_.discovers, ports) | std::views::take(max_servers))
    found[discovered.server.id].discovered = discovered;
  for (const Url& url : options_.named) {
    const auto same = std::ranges::find_if(found, [&](const auto& entry) {
      const DiscoveredServer& other = entry.second.discovered;
      return url.is_loopback() && other.is_in_own_network && other.listener &&
             other.listener->port == url.port;
    });
    // A proxy can have several servers under one address.
    const std::string id = url.authority() + url.path;
    Watch& watch = same != found.end() ? same->second : found[id];
    if (same == found.end()) watch.discovered.server.id = id;
    watch.discovered.server.url =
        Url{same != found.end() ? parse_url(watch.discovered.server.url, {}).value_or(url).host : url.host,
            url.port, url.path}
            .text();
    watch.is_named = true;
  }
  for (auto& [id, watch] : found) {
    const auto known = watches_.find(id);
    if (known == watches_.end() || !is_same_socket(known->second.discovered, watch.discovered)) continue;
    known->second.discovered = std::move(watch.discovered);
    watch = std::move(known->second);
  }
  watches_ = std::move(found);
  searched_at_ = steady_now();
  // A server takes its GPUs minutes before it opens its port.
  const bool awaits_port = std::ranges::any_of(watches_ | std::views::values, [](const Watch& watch) {
    return watch.discovered.server.url.empty() && watch.discovered.server.engine != "ollama";
  });
  search_due_at_ = searched_at_ + (awaits_port ? 2s : 30s);
}

void ServingSource::start(Watch& watch) const {
  const DiscoveredServer& discovered = watch.discovered;
  watch.restarts.started();
  auto worker = WorkerProcess::start(server_worker, {});
  if (!worker) {
    watch.restarts.failed();
    return;
  }
  ServerAssignment task{.is_named = watch.is_named,
                        .interval = interval_,
                        .pid = discovered.server.pid.value_or(0),
                        .launcher = discovered.launcher};
  task.url.assign(discovered.server.url);
  task.procfs.assign(procfs_);
  task.engine.assign(discovered.server.engine);
  task.key.assign(options_.key);
  if (discovered.listener) {
    task.descriptor = discovered.listener->descriptor;
    task.socket.assign(discovered.listener->identity);
  }
  watch.worker = std::move(*worker);
  watch.worker->channel().send(task);
}

bool ServingSource::receive(Watch& watch, Deadline deadline) {
  ServerMessage message;
  const auto size = watch.worker ? watch.worker->channel().receive(message, deadline) : std::nullopt;
  if (size == sizeof message) {
    watch.message = message;
    watch.heard_at = steady_now();
    return true;
  }
  if (!size) return false;
  watch.worker.reset();
  watch.message.reset();
  watch.restarts.failed();
  search_due_at_ = {};
  return false;
}

void ServingSource::await_rates(Deadline deadline, bool even_silent) {
  for (Watch& watch : watches_ | std::views::values) {
    while (receive(watch, steady_now())) {
    }
    while (watch.message.transform(std::not_fn(&ServerMessage::has_settled)).value_or(even_silent) &&
           receive(watch, deadline)) {
    }
  }
}

Server ServingSource::describe(const Watch& watch, const Frame& frame) const {
  Server server = watch.discovered.server;
  server.is_named = watch.is_named;
  const bool is_current = steady_now() - watch.heard_at < server_period(interval_) + server_timeout + 1s;
  if (const auto& message = watch.message) {
    server.engine = message->engine.view();
    server.model_name = message->model_name.view();
    server.problem = message->problem.view();
    server.model_problem = message->model_problem.view();
    server.settings = message->settings;
    server.readings = message->readings;
  }
  if (!watch.message || !is_current) {
    const bool is_awaited = server.problem.empty() && is_current;
    server.readings = all_missing(server_metrics, is_awaited ? Missing::WarmingUp : Missing::ReadFailed);
    if (server.problem.empty())
      server.problem = is_awaited ? "it has not answered yet" : "it does not answer";
  }
  if (!server.pid && parse_url(server.url, {}).value_or(Url{}).is_loopback() &&
      (frame.gpus.size() == 1 || !devices_.empty())) {
    for (const Gpu& gpu : frame.gpus) {
      if (devices_.empty() ||
          std::ranges::any_of(devices_, [&](std::string_view name) { return names_gpu(name, gpu); }))
        server.gpus.push_back(gpu.id);
    }
    server.gpus_assumed = true;
  }
  supply_model(options_.model, server);
  return server;
}

void ServingSource::update(Frame& frame) {
  if (!options_.discovers && options_.named.empty()) return;
  for (Watch& watch : watches_ | std::views::values) {
    while (receive(watch, steady_now())) {
    }
  }
  // A GPU that is late has no processes in this frame, and its server must not start over for that.
  const bool is_whole =
      std::ranges::all_of(frame.gpus, [](const Gpu& gpu) { return gpu.state != GpuState::Stalled; });
  const std::size_t processes = hash_of(frame.processes);
  const bool have_changed =
      processes != searched_processes_ && is_whole && (watches_.empty() || steady_now() > searched_at_ + 1s);
  if (have_changed || steady_now() >= search_due_at_) {
    searched_processes_ = processes;
    search(frame);
  }
  for (Watch& watch : watches_ | std::views::values) {
    if (!watch.worker && !watch.discovered.server.url.empty() && watch.restarts.is_due()) start(watch);
    frame.servers.push_back(describe(watch, frame));
  }
}

}  // namespace gpusol
