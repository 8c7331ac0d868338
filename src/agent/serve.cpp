#include "agent/serve.hpp"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "agent/routes.hpp"
#include "commands/common/selector.hpp"
#include "model/sol.hpp"
#include "os/net/http_server.hpp"
#include "sources/live/live_source.hpp"

namespace gpusol {
namespace {

/// The Unix socket, which is this agent's for as long as it has the lock.
struct LocalSocket {
  Fd lock;
  ListeningSocket socket;
};

Result<LocalSocket> open_local_socket(const std::string& path) {
  // Other users must be able to reach it.
  const mode_t mask = ::umask(022);
  auto lock = lock_beside(path);
  ::umask(mask);
  if (!lock)
    return failure("{}", lock.error() == EWOULDBLOCK ? "another agent has it" : describe_errno(lock.error()));
  return listen_on_path(path).transform(
      [&](ListeningSocket socket) { return LocalSocket{std::move(*lock), std::move(socket)}; });
}

CommandResult<ListeningSocket> open_port(const Request& request) {
  const Url& address = request.serve.address;
  auto socket =
      listen_on_port(address.host, address.port, request.serve.is_open || !request.live.agent.token.empty());
  if (!socket)
    return fail(ExitCode::Failed, "cannot listen on {}: {}. Choose another address with --listen",
                address.authority(), socket.error());
  if (socket->fd) return std::move(*socket);
  return fail(
      ExitCode::BadInput,
      "--listen {} lets other machines read this one. Add --token-file FILE, or --no-auth if anyone may",
      address.authority());
}

void note_pause(Frame& frame) {
  const auto lend = [](Device& device) {
    drop_counters(device.readings, Missing::InUse);
    device.readings.compute_sol_pct = device.readings.memory_sol_pct = Missing::InUse;
  };
  for (Gpu& gpu : frame.gpus) {
    if (gpu.state == GpuState::Ok) lend(gpu);
    std::ranges::for_each(gpu.slices, lend);
  }
  frame.sources.emplace_back(
      "counters", false, "The counters are lent to a profiler. `gpusol pause --resume` takes them back now");
}

class Agent {
 public:
  Agent(const Request& request, const Log& log, HistoryRecorder* history, bool is_loopback)
      : request_{&request},
        log_{&log},
        history_{history},
        broadcaster_{request},
        routes_{request, Access{request, is_loopback}, broadcaster_, leases_, history},
        changes_{log} {}

  HttpHandler handler() { return std::bind_front(&Routes::answer, &routes_); }

  CommandResult<> run() { return request_->files.empty() ? watch_machine() : serve_files(); }

 private:
  void publish(Frame& frame, bool waits) {
    changes_.note(frame);
    if (history_ != nullptr) frame.sources.push_back(history_->status());
    const auto finished = std::make_shared<const Frame>(std::move(frame));
    broadcaster_.publish(finished);
    if (history_ != nullptr) history_->add(finished, waits);
  }

  // Each round has the counters or has lent them. Only ending the workers surely lets go of them.
  CommandResult<> watch_machine() {
    Selector selector{request_->selection};
    Time last_at{};
    for (LiveOptions options = request_->live; !stop_requested(); options.forgives_ended_watch = true) {
      const bool is_lent = leases_.any();
      leases_.confirm(is_lent);
      options.nvidia.route = is_lent ? SolSource::None : request_->live.nvidia.route;
      const auto source = with_exit_code(ExitCode::BadInput, LiveSource::open(options));
      if (!source) return std::unexpected{source.error()};
      const Time read_until = last_at;
      for (Frame frame; leases_.any() == is_lent;) {
        leases_.confirm(is_lent);
        (*source)->wait_until_due(leases_.changes().fd());
        leases_.changes().reset();
        if (!(*source)->take(frame)) return {};
        last_at = frame.time;
        // A new source reads the kernel's log from its start.
        std::erase_if(frame.events, [&](const Event& event) { return event.time < read_until; });
        selector.keep(frame);
        if (const auto checked = selector.check_devices(); !checked)
          return with_exit_code(ExitCode::BadInput, checked);
        if (is_lent) note_pause(frame);
        publish(frame, false);
      }
    }
    return {};
  }

  CommandResult<> serve_files() {
    std::optional<std::string> node;
    const auto notices = for_each_frame(*request_, *log_, true, [&](Frame& frame) -> CommandResult<> {
      if (stop_requested()) return fail(ExitCode::Done, "");
      if (frame.clock != Clock::Utc || frame.node != node.value_or(frame.node))
        return fail(ExitCode::BadInput,
                    "an agent serves one machine, with dates. For these frames, use `gpusol report --html`");
      node = frame.node;
      publish(frame, true);
      return {};
    });
    if (!notices) return stop_requested() ? CommandResult<>{} : std::unexpected{notices.error()};
    log_->write(*notices);
    if (history_ != nullptr) history_->flush();
    log_->write(LogLevel::Info, "all frames are read");
    sleep_until(Deadline::max());
    return {};
  }

  const Request* request_;
  const Log* log_;
  HistoryRecorder* history_;
  FrameBroadcaster broadcaster_;
  Leases leases_;
  Routes routes_;
  SourceLog changes_;
};

}  // namespace

CommandResult<> run_serve(const Request& request, const Log& log) {
  const ServeOptions& options = request.serve;
  // Each arena keeps what its threads have freed, and there is a thread for each client.
  ::mallopt(M_ARENA_MAX, 2);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  catch_stop_signals();
  const auto identity =
      with_exit_code(ExitCode::BadInput, options.certificate_file.empty()
                                             ? TlsIdentity{}
                                             : load_tls_identity(options.certificate_file, options.key_file));
  if (!identity) return std::unexpected{identity.error()};
  auto port = open_port(request);
  if (!port) return std::unexpected{port.error()};
  const auto history = with_exit_code(
      ExitCode::BadInput, options.history.empty() ? nullptr : HistoryRecorder::open(options, log));
  if (!history) return std::unexpected{history.error()};

  // Files must not pass for this machine.
  const std::string& named_socket = request.live.agent.socket;
  const std::string socket_path = named_socket.empty() ? own_agent_socket() : named_socket;
  auto local = request.files.empty() ? open_local_socket(socket_path) : LocalSocket{};
  if (!local) {
    const auto problem =
        fmt::format("cannot listen on {}: {}. Choose another path with --socket", socket_path, local.error());
    if (!named_socket.empty()) return fail(ExitCode::Failed, "{}", problem);
    log.write(LogLevel::Warning, problem + ". Until then, local commands will not find this agent");
  }

  Agent agent{request, log, history->get(), port->is_loopback};
  const Url address{options.address.host, port->port, "/", *identity != nullptr};
  const HttpServer network{std::move(port->fd), *identity, agent.handler()};
  std::optional<HttpServer> local_server;
  if (local && local->socket.fd) local_server.emplace(std::move(local->socket.fd), nullptr, agent.handler());
  log.write(LogLevel::Info,
            fmt::format("listening on {}{}{}", address.text(), local ? " and " + socket_path : "",
                        options.history.empty() ? "" : ", with history in " + options.history));
  auto result = agent.run();
  request_stop();
  if (local) ::unlink(socket_path.c_str());
  return result;
}

}  // namespace gpusol
