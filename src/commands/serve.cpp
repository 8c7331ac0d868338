#include "agent/agent.hpp"
#include "agent/fleet/agent_fleet.hpp"
#include "agent/fleet/prometheus_fleet.hpp"
#include "agent/local_socket.hpp"
#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/clear_text.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "os/machine.hpp"
#include "os/net/http_server.hpp"

namespace gpusol {
namespace {

constexpr auto serve_options = std::to_array<Option>({
    setting("listen", "HOST:PORT",
            "The address to answer on (default 127.0.0.1:8079). Port 0 takes any that is free"),
    setting("notify", "URL",
            "Post each finding and health fault to this webhook, when it starts and when it ends"),
    setting("dcgm-names", "", "Also give the metrics under dcgm-exporter's names, for its dashboards"),
    setting("history", "FILE", "Keep the history in this file (default: history.db in the state folder)"),
    setting("history-size", "SIZE", "The most disk space that the history may take (default 500MB)"),
    setting("no-history", "", "Keep no history"),
    expect_gpus_option,
    network_limit_option,
    storage_limit_option,
});

constexpr auto serve_access_options = std::to_array<Option>({
    setting("token-file", "FILE",
            "Answer only clients that send this token. GPUSOL_TOKEN can hold it instead"),
    setting("no-auth", "", "Answer anyone who can reach the address"),
    setting("tls-cert", "FILE", "Speak HTTPS with this certificate"),
    setting("tls-key", "FILE", "That certificate's key"),
    {.name = "allow-host",
     .value = "LIST",
     .help = "Other host names by which clients reach the agent, as behind a proxy",
     .repeats = true,
     .is_setting = true},
    setting("show-arguments", "", "Show the arguments of processes to clients on TCP too"),
    socket_option,
    setting("pause-group", "GROUP", "Let this group use `gpusol pause`, beside root and the agent's user"),
});

// No setting gives --connect, since one that is meant for `top` must not turn a node's agent into a fleet's
// server.
constexpr auto serve_fleet_options = std::to_array<Option>({
    {.name = "connect",
     .value = "HOST[:PORT]",
     .help = "Show the agent on that host, and not this machine. https:// in front turns on TLS",
     .repeats = true},
    setting(
        "agent-token-file", "FILE",
        "The token of those agents, if it differs from --token-file. GPUSOL_AGENT_TOKEN can hold it instead"),
    setting("tls-ca", "FILE", "Trust this certificate or authority for those agents, or for Prometheus"),
});

struct ServeRequest {
  SourceOptions source;
  AgentSettings agent;
  Url address{"127.0.0.1", agent_port};
  bool is_open = false;  ///< Anyone may read it, on any address.
  bool allows_token_in_clear = false;
  std::string certificate_file, key_file;
  std::string socket;  ///< Empty for the usual place.
  std::optional<Seconds> fleet_period;

  [[nodiscard]] bool is_fleet() const { return source.prometheus || !source.live.agent.remotes.empty(); }
};

Result<Url> parse_listen_address(std::string_view text) {
  if (const auto port = to_integer<std::uint16_t>(text)) return Url{"127.0.0.1", *port};
  if (is_digits(text)) return failure("give a port up to 65535");
  const bool any_port = text.ends_with(":0");
  if (any_port) text.remove_suffix(2);
  auto url = parse_url(fmt::format("{}{}", text.empty() || text.starts_with(':') ? "0.0.0.0" : "", text),
                       {"127.0.0.1", agent_port, ""});
  if (!url || !url->path.empty())
    return failure("give an address such as 127.0.0.1:8079, 0.0.0.0:8079 or [::]:8079");
  if (any_port) url->port = 0;
  return url;
}

Result<double> parse_history_size(std::string_view text) {
  const double number = take_number(text).value_or(0);
  for (const auto& [unit, bytes] : std::initializer_list<Choice<double>>{
           {"mb", 1e6}, {"gb", 1e9}, {"mib", mebibyte}, {"gib", gibibyte}}) {
    if (equals_ignoring_case(trim(text), unit) && number * bytes >= 1e6) return number * bytes;
  }
  return failure("give 1MB or more, such as 200MB or 2GB");
}

// The address of a webhook is its password, so no message repeats it.
void read_notify_url(OptionReader& options, AgentSettings& agent) {
  if (!options.has("notify")) return;
  const std::string text = options.text("notify");
  const auto url = parse_url(text, {"", text.starts_with("https://") ? 443 : 80, "/"}, true);
  if (url && text.contains("://") && !url->host.empty()) {
    agent.notify_url = *url;
  } else {
    options.reject("--notify: give an address that begins with https:// or http://, and has no password");
  }
}

Result<gid_t> parse_group(std::string_view text) {
  if (const auto group = group_named(std::string{text})) return *group;
  return failure("there is no such group. Give its name or number");
}

HistorySettings read_history_path(OptionReader& options, const std::vector<std::string>& files) {
  // The history of this machine must not get the frames of files, even where a setting names it.
  HistorySettings history{.is_named =
                              files.empty() ? options.has("history") : options.is_on_command_line("history")};
  history.is_live = files.empty();
  if (history.is_named || files.empty()) history.path = options.text("history", own_history_file());
  for (const std::string& file : files) {
    if (is_same_file(file, history.path))
      options.reject(fmt::format("cannot keep the history in {}: it is also being read. Choose another name",
                                 history.path));
  }
  return history;
}

AgentInput agent_input_of(const SourceOptions& source) {
  if (source.files.empty()) return AgentInput::Machine;
  return source.is_open_ended() ? AgentInput::StandardInput : AgentInput::Files;
}

void read_fleet_options(OptionReader& options, ServeRequest& request) {
  SourceOptions& source = request.source;
  if (options.is_on_command_line("connect") && !source.prometheus) {
    if (!source.files.empty())
      options.reject("--connect or an agent's URL cannot go with a file. Leave one of them out");
    read_remote_agents(options, source.live.agent);
    if (std::string token = options.read_secret("agent-token-file", "GPUSOL_AGENT_TOKEN"); !token.empty())
      source.live.agent.token = std::move(token);
    refuse_secrets_in_clear(options, source);
  }
  if (!request.is_fleet()) return;
  for (const std::string_view name :
       {"history", "history-size", "notify", "dcgm-names", "socket", "expect-gpus", "pause-group", "devices",
        "watch", "counters", "dcgm-url"}) {
    if (options.is_on_command_line(name))
      options.reject(fmt::format("--{} is for a node's own agent, and cannot go with --{}. Leave it out",
                                 name, source.prometheus ? "prometheus" : "connect"));
  }
  if (options.is_on_command_line("interval")) request.fleet_period = source.live.interval;
  request.agent.thresholds.expected_gpus = 0;
}

ServeRequest read_serve_request(OptionReader& options, const SharedOptions& shared) {
  const SourceOptions& source = shared.source;
  if (source.reads_agent_history())
    options.reject(
        "--from and --to are for files and --prometheus. Name a file or a Prometheus, or leave them out");
  if (options.has("tls-cert") != options.has("tls-key"))
    options.reject("--tls-cert and --tls-key go together. Give both");
  ServeRequest request{.source = source,
                       .agent = {.input = agent_input_of(source),
                                 .interval = source.live.interval,
                                 .procfs = source.live.roots.procfs,
                                 .thresholds = shared.analysis.thresholds,
                                 .price = shared.analysis.prices(),
                                 .model = shared.analysis.model_shape()},
                       .socket = options.text("socket")};
  request.source.live.hurries_first_frame = true;
  request.source.live.nvidia.sampling = nvidia::Sampling::OnlyIfAsked;

  AgentSettings& agent = request.agent;
  agent.access.token = options.read_secret("token-file", "GPUSOL_TOKEN");
  agent.history = read_history_path(options, source.files);
  for (const std::string& name : options.entries("allow-host")) {
    if (!name.empty()) agent.access.host_names.push_back(lower_case(name));
  }
  read_expected_gpus(options, source.selection, agent.thresholds);
  options.read("listen", parse_listen_address, request.address);
  agent.access.listen_host = request.address.host;
  request.allows_token_in_clear = options.read_switch("token-in-clear");
  request.is_open = options.read_switch("no-auth");
  options.read("tls-cert", parse_existing_path, request.certificate_file);
  options.read("tls-key", parse_existing_path, request.key_file);
  agent.access.shows_arguments = options.read_switch("show-arguments");
  agent.has_dcgm_names = options.read_switch("dcgm-names");
  read_notify_url(options, agent);
  options.read("history-size", parse_history_size, agent.history.max_bytes);
  if (options.read_switch("no-history")) agent.history.path.clear();
  options.read("pause-group", parse_group, agent.access.pause_group);
  options.read("network-limit", parse_rate, agent.network_limit);
  options.read("storage-limit", parse_rate, agent.storage_limit);
  read_fleet_options(options, request);
  return request;
}

CommandResult<ListeningSocket> open_port(const ServeRequest& request) {
  const Url& address = request.address;
  const bool has_token = !request.agent.access.token.empty();
  const bool may_be_public =
      has_token ? !request.certificate_file.empty() || request.allows_token_in_clear : request.is_open;
  auto socket = listen_on_port(address.host, address.port, may_be_public);
  if (!socket)
    return fail(ExitCode::Failed, "cannot listen on {}: {}. Choose another address with --listen",
                address.authority(), socket.error());
  if (socket->fd) return std::move(*socket);
  if (has_token) {
    return fail(ExitCode::BadInput,
                "clients of {} would send the token unencrypted. Add --tls-cert and --tls-key, or "
                "--token-in-clear if you trust the network",
                address.authority());
  }
  return fail(ExitCode::BadInput,
              "--listen {} lets other machines read this one. Add --token-file with --tls-cert and "
              "--tls-key, or --no-auth if anyone may",
              address.authority());
}

// Publishes the frames, and then goes on answering until a stop is asked for.
CommandResult<> serve_files(const SourceOptions& source, Agent& agent, HistoryRecorder* history,
                            const Log& log) {
  std::optional<std::string> node;
  const auto notices = for_each_frame(source, log, true, [&](Frame& frame) -> CommandResult<> {
    if (stop_requested()) return fail(ExitCode::Done, "");
    if (frame.clock != Clock::Utc || frame.node != node.value_or(frame.node)) {
      return fail(ExitCode::BadInput,
                  "an agent can serve only the data of one machine, with dates. For this file, use `gpusol "
                  "report --html`");
    }
    node = frame.node;
    agent.publish(frame);
    return {};
  });
  if (!notices) return stop_requested() ? CommandResult<>{} : error_of(notices);
  log_notices(log, *notices);
  if (history != nullptr) history->flush();
  log.write(LogLevel::Info, "all frames are read");
  sleep_until(Deadline::max());
  return {};
}

// Without a history, the past of files is in the files.
Result<Notices> read_files_again(const SourceOptions& source, const Log& log, const PastFrameHandler& use) {
  const auto notices = for_each_frame(source, log, false, [&](Frame& frame) -> CommandResult<> {
    if (use(frame)) return {};
    return fail(ExitCode::Done, "");
  });
  if (notices || notices.error().message.empty()) return notices.value_or(Notices{});
  return failure("The file cannot be read again: {}", notices.error().message);
}

std::unique_ptr<FleetSource> open_fleet(const ServeRequest& request, const Log& log) {
  const SourceOptions& source = request.source;
  if (!source.prometheus)
    return std::make_unique<AgentFleet>(source.live.agent, request.fleet_period, request.agent.thresholds,
                                        log);
  return std::make_unique<PrometheusFleet>(
      PrometheusFleet::Options{
          .prometheus = *source.prometheus,
          .period = request.fleet_period,
          .first = source.selection.from ? std::optional{source.prometheus->from} : std::nullopt,
          .last = source.selection.to ? std::optional{source.prometheus->to} : std::nullopt,
          .limits = request.agent.thresholds},
      log);
}

CommandResult<> serve_fleet(const ServeRequest& request, ListeningSocket port, const TlsIdentity& identity,
                            const Log& log) {
  const auto fleet = open_fleet(request, log);
  Routes routes{request.agent, Access{request.agent.access, port.is_loopback}, *fleet};
  const Url address{request.address.host, port.port, "/", identity != nullptr};
  const HttpServer network{std::move(port.fd), identity, routes.handler()};
  log.write(LogLevel::Info,
            fmt::format("listening on {}, for {}{}", address.text(),
                        request.source.prometheus ? "Prometheus at " : "", fleet->facts().name));
  sleep_until(Deadline::max());
  fleet->end_requests();
  return {};
}

CommandResult<> run_serve(ServeRequest request, const Log& log) {
  prepare_process_for_clients();
  catch_stop_signals();
  follow_clock_steps();
  const auto identity = request.certificate_file.empty()
                            ? TlsIdentity{}
                            : load_tls_identity(request.certificate_file, request.key_file);
  if (!identity) return error_of(ExitCode::BadInput, identity);
  auto port = open_port(request);
  if (!port) return error_of(port);
  if (request.is_fleet()) return serve_fleet(request, std::move(*port), *identity, log);
  if (request.agent.input == AgentInput::Files && std::ranges::all_of(request.source.files, is_regular_file))
    request.agent.read_files = std::bind_front(read_files_again, std::cref(request.source), std::cref(log));
  const std::string& history_path = request.agent.history.path;
  const auto history = history_path.empty() ? nullptr : HistoryRecorder::open(request.agent.history, log);
  if (!history) return error_of(ExitCode::BadInput, history);

  // Files must not pass for this machine, so they get no local socket.
  const bool serves_machine = request.agent.input == AgentInput::Machine;
  const std::string socket_path = request.socket.empty() ? own_agent_socket() : request.socket;
  auto local = serves_machine ? open_local_socket(socket_path) : LocalSocket{};
  if (!local) {
    const auto problem =
        fmt::format("cannot listen on {}: {}. Choose another path with --socket", socket_path, local.error());
    if (!request.socket.empty()) return fail(ExitCode::Failed, "{}", problem);
    log.write(LogLevel::Warning, problem + ". Until then, local commands will not find this agent");
  }
  const bool has_socket = serves_machine && local;

  Agent agent{request.agent, log, history->get(), port->is_loopback};
  const Url address{request.address.host, port->port, "/", *identity != nullptr};
  const HttpServer network{std::move(port->fd), *identity, agent.handler()};
  std::optional<HttpServer> local_server;
  if (has_socket) local_server.emplace(std::move(local->socket.fd), nullptr, agent.handler());
  log.write(LogLevel::Info,
            fmt::format("listening on {}{}{}", address.text(), has_socket ? " and " + socket_path : "",
                        history_path.empty() ? "" : ", with history in " + history_path));
  auto result = serves_machine
                    ? with_exit_code(ExitCode::BadInput,
                                     agent.watch_machine(request.source.live, request.source.selection))
                    : serve_files(request.source, agent, history->get(), log);
  request_stop();
  if (has_socket) remove_local_socket(socket_path);
  return result;
}

}  // namespace

constexpr Command serve_command{
    .name = "serve",
    .task = Task::Cluster,
    .summary = "Run the agent: a web page, Prometheus metrics and history",
    .description =
        "Watches this machine until it is stopped, and keeps a history that `report`, `usage` and `plan` "
        "read. With --prometheus or --connect, it shows a whole fleet on one page instead.",
    .examples =
        "  gpusol serve                          open http://127.0.0.1:8079\n"
        "  gpusol serve --listen 0.0.0.0:8079 --token-file token \\\n"
        "      --tls-cert cert.pem --tls-key key.pem\n"
        "  gpusol serve run.jsonl.zst            show a recording on the page\n"
        "  gpusol serve --prometheus http://prometheus:9090    show a fleet\n"
        "  gpusol serve --connect node1 --connect node2        the same, from agents",
    .groups = {{{"Options", serve_options},
                {"Who may read it", serve_access_options},
                {"Showing other agents", serve_fleet_options}}},
    .uses_prometheus = true,
    .run = read_and_run<read_serve_request, run_serve>};

}  // namespace gpusol
