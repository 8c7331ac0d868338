#include "agent/serve.hpp"

#include "base/strings.hpp"
#include "cli/agent_options.hpp"
#include "cli/judging_options.hpp"
#include "cli/values.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {
namespace {

constexpr auto serve_options = std::to_array<Option>({
    setting("listen", "HOST:PORT", "Default 127.0.0.1:8079. Port 0 takes any that is free"),
    setting("token-file", "FILE", "Answer only those who send this token. GPUSOL_TOKEN can hold it instead"),
    setting("no-auth", "", "Let anyone who can reach the address read it"),
    setting("tls-cert", "FILE", "Speak HTTPS with this certificate"),
    setting("tls-key", "FILE", "And this key"),
    {.name = "allow-host",
     .value = "LIST",
     .help = "More names that the agent is reached by. Can be repeated",
     .repeats = true,
     .is_setting = true},
    setting("show-arguments", "", "Give processes' arguments over TCP too"),
    setting("dcgm-names", "", "Also give dcgm-exporter's default series"),
    setting("history", "FILE", "Where to keep it (default: history.db in the state folder)"),
    setting("history-size", "SIZE", "The most that it may take (default 500MB)"),
    setting("no-history", "", "Keep none"),
    socket_option,
    expect_gpus_option,
    setting("pause-group", "GROUP", "Who may use `gpusol pause`, beside root and the agent's user"),
});

Result<Url> parse_address(std::string_view text) {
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

Result<double> parse_bytes(std::string_view text) {
  const auto number = take_number(text);
  const auto unit = one_of<double>({{"mb", 1e6}, {"gb", 1e9}, {"mib", mebibyte}, {"gib", gibibyte}})(
      lower_case(trim(text)));
  if (!number || !unit || !(*number * *unit >= 1e6)) return failure("give 1MB or more, such as 200MB or 2GB");
  return *number * *unit;
}

Result<gid_t> parse_group(std::string_view text) {
  if (const auto group = group_named(std::string{text})) return *group;
  return failure("there is no such group. Give its name or number");
}

Result<> complete_serve(const Arguments& arguments, Request& request) {
  if (request.looks_back()) return failure("--from and --to are for files. Name one");
  if (arguments.has("tls-cert") != arguments.has("tls-key"))
    return failure("--tls-cert and --tls-key go together. Give both");
  const auto token = read_secret(arguments, "token-file", "GPUSOL_TOKEN");
  if (!token) return error_of(token);
  request.live.agent.token = *token;
  request.live.agent.socket = arguments.value_or("socket", "");
  request.live.hurries_first_frame = true;

  ServeOptions& serve = request.serve;
  serve.address = {"127.0.0.1", agent_port};
  // The history of this machine must not take in files, even where a setting names it.
  serve.history_is_named =
      request.files.empty() ? arguments.has("history") : arguments.flagged.contains("history");
  if (serve.history_is_named || request.files.empty())
    serve.history = arguments.value_or("history", own_history_file());
  if (std::ranges::any_of(request.files,
                          [&](const std::string& file) { return is_same_file(file, serve.history); }))
    return failure("cannot keep the history in {}: it is also being read. Choose another name",
                   serve.history);
  for (const std::string& list : arguments.all("allow-host"))
    serve.host_names.append_range(list_in(lower_case(list)));
  std::erase(serve.host_names, "");
  bool keeps_none = false;
  auto read = first_error({read_expected_gpus(arguments, request),
                           read_option(arguments, "listen", parse_address, serve.address),
                           read_option(arguments, "no-auth", parse_switch, serve.is_open),
                           read_option(arguments, "tls-cert", parse_existing_path, serve.certificate_file),
                           read_option(arguments, "tls-key", parse_existing_path, serve.key_file),
                           read_option(arguments, "show-arguments", parse_switch, serve.shows_arguments),
                           read_option(arguments, "dcgm-names", parse_switch, serve.has_dcgm_names),
                           read_option(arguments, "history-size", parse_bytes, serve.history_bytes),
                           read_option(arguments, "no-history", parse_switch, keeps_none),
                           read_option(arguments, "pause-group", parse_group, serve.pause_group)});
  if (keeps_none) serve.history.clear();
  return read;
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .summary = "Run as an agent: Prometheus metrics, history, a web page and remote viewers",
          .examples =
              "  gpusol serve                          http://127.0.0.1:8079\n"
              "  gpusol serve --listen 0.0.0.0:8079 --token-file token --dcgm-names\n"
              "  gpusol serve run.jsonl.zst --history run.db    show a recording on the page",
          .options = serve_options,
          .complete = complete_serve,
          .run = run_serve};
}

}  // namespace gpusol::cli
