#include "commands/options/prometheus_options.hpp"

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "commands/options/values.hpp"
#include "os/machine.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

bool take_quoted(std::string_view& text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return false;
  std::size_t at = 1;
  while (at < text.size() && text[at] != text.front()) at += text[at] == '\\' ? 2 : 1;
  if (at >= text.size()) return false;
  text.remove_prefix(at + 1);
  return true;
}

// It goes into every query, so it must be matchers and nothing else.
Result<std::string> parse_label_selector(std::string_view text) {
  text = trim(text);
  if (text.starts_with('{') && text.ends_with('}')) text = trim(text.substr(1, text.size() - 2));
  if (text.ends_with(',')) text.remove_suffix(1);
  for (std::string_view rest = text; !rest.empty(); rest = trim(rest)) {
    const bool has_name =
        !take_while(rest, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; }).empty();
    rest = trim(rest);
    const bool has_test = std::ranges::any_of(std::array{"=~", "!~", "!=", "="},
                                              [&](const char* test) { return take_prefix(rest, test); });
    rest = trim(rest);
    const bool has_value = take_quoted(rest);
    rest = trim(rest);
    if (!has_name || !has_test || !has_value || (!rest.empty() && !take_prefix(rest, ",")))
      return failure(R"(give labels with quoted values, as in '{{cluster="a",node=~"gpu.*"}}')");
  }
  return std::string{text};
}

Result<Url> parse_prometheus_url(std::string_view text) {
  int port = text.contains("://") ? 80 : 9090;
  if (text.starts_with("https://")) port = 443;
  auto url = parse_url(text, {"localhost", port, ""}, true);
  if (!url || url->path.contains('?'))
    return failure("give an address such as http://prometheus:9090. A login goes in --prometheus-login-file");
  for (const std::string_view end : {"/", "/api/v1"}) {
    if (url->path.ends_with(end)) url->path.resize(url->path.size() - end.size());
  }
  return url;
}

void read_credentials(OptionReader& options, HttpCall& call) {
  for (const std::string& header : options.all("header")) {
    std::string_view value = header;
    const auto name = trim(take_until(value, ':'));
    if (name.empty() || name.contains(' ') || trim(value).empty() || !is_plain_ascii(header))
      options.reject("--header: give NAME:VALUE, in plain characters");
    call.headers.emplace_back(name, trim(value));
  }
  call.token = options.read_secret("prometheus-token-file", "GPUSOL_PROMETHEUS_TOKEN");
  call.login = options.read_secret("prometheus-login-file", "GPUSOL_PROMETHEUS_LOGIN");
  if (!call.login.empty() && (!call.login.contains(':') || !call.token.empty()))
    options.reject("give either a token, or a login as USER:PASSWORD");
  options.read("tls-ca", parse_existing_path, call.ca_file);
  options.read("prometheus-cert", parse_existing_path, call.certificate_file);
  options.read("prometheus-key", parse_existing_path, call.key_file);
  if (call.certificate_file.empty() && !call.key_file.empty())
    options.reject("--prometheus-key needs its certificate. Name that with --prometheus-cert");
}

}  // namespace

void read_prometheus_options(OptionReader& options, SourceOptions& source) {
  if (!options.has("prometheus")) {
    if (options.is_on_command_line("select"))
      options.reject("--select is for --prometheus. Add --prometheus URL, or leave it out");
    return;
  }
  if (!source.files.empty() || options.is_on_command_line("connect"))
    options.reject("--prometheus cannot go with a file or an agent. Leave one of them out");
  const auto time_of = [](const std::optional<TimeBound>& bound, Time usual) {
    const TimeBound given = bound.value_or(usual);
    return std::holds_alternative<Time>(given) ? std::get<Time>(given) : Time::max();
  };
  PrometheusOptions& fleet = source.prometheus.emplace();
  fleet.call.timeout = 2min;
  fleet.call.uses_proxy = true;
  fleet.to = time_of(source.selection.to, wall_clock_now());
  fleet.from = time_of(source.selection.from, fleet.to - 1h);
  if (fleet.to == Time::max() || fleet.from >= fleet.to || fleet.from < Time{}) {
    options.reject("with --prometheus, --from and --to must be times such as -14d, and in that order");
    return;
  }
  fleet.to = std::min(fleet.to, wall_clock_now());
  // A rate needs two scrapes, and a minute between them is common.
  fleet.step = fleet.to - fleet.from > 6h ? 5min : 2min;
  if (const auto url = parse_prometheus_url(options.text("prometheus"))) {
    fleet.call.url = *url;
  } else {
    options.reject("--prometheus: " + url.error());
  }
  options.read("select", parse_label_selector, fleet.matchers);
  read_credentials(options, fleet.call);
  if (options.is_on_command_line("prometheus-token-file") || variable("GPUSOL_PROMETHEUS_TOKEN").empty())
    fleet.token_file = options.text("prometheus-token-file");
}

}  // namespace gpusol
