#include "cli/prometheus_options.hpp"

#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "cli/values.hpp"
#include "os/machine.hpp"

namespace gpusol::cli {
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
Result<std::string> parse_selector(std::string_view text) {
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

Result<Url> parse_engine(std::string_view text) {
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

Result<> read_credentials(const Arguments& arguments, HttpCall& call) {
  for (const std::string& header : arguments.all("header")) {
    std::string_view value = header;
    const auto name = trim(take_until(value, ':'));
    if (name.empty() || name.contains(' ') || trim(value).empty() || !is_plain_ascii(header))
      return failure("--header: give NAME:VALUE, in plain characters");
    call.headers.emplace_back(name, trim(value));
  }
  const auto token = read_secret(arguments, "prometheus-token-file", "GPUSOL_PROMETHEUS_TOKEN");
  const auto login = read_secret(arguments, "prometheus-login-file", "GPUSOL_PROMETHEUS_LOGIN");
  if (!token || !login) return error_of(token ? login : token);
  if (!login->empty() && (!login->contains(':') || !token->empty()))
    return failure("give either a token, or a login as USER:PASSWORD");
  call.token = *token;
  call.login = *login;
  return read_option(arguments, "tls-ca", parse_existing_path, call.ca_file);
}

}  // namespace

Result<> read_prometheus_options(const Arguments& arguments, Request& request) {
  if (!arguments.has("prometheus"))
    return arguments.flagged.contains("select") ? failure("--select is for --prometheus. Name one")
                                                : Result<>{};
  if (!request.files.empty() || arguments.flagged.contains("connect"))
    return failure("--prometheus cannot go with a file or an agent. Leave one of them out");
  const auto time_of = [](const std::optional<TimeBound>& bound, Time usual) {
    const TimeBound given = bound.value_or(usual);
    return std::holds_alternative<Time>(given) ? std::get<Time>(given) : Time::max();
  };
  PrometheusOptions& options = request.prometheus.emplace();
  options.call.timeout = 2min;
  options.to = time_of(request.selection.to, wall_clock_now());
  options.from = time_of(request.selection.from, options.to - 1h);
  if (options.to == Time::max() || options.from >= options.to || options.from < Time{})
    return failure("with --prometheus, --from and --to must be times such as -14d, and in that order");
  options.to = std::min(options.to, wall_clock_now());
  // A rate needs two scrapes, and a minute between them is common.
  options.step = options.to - options.from > 6h ? 5min : 2min;
  const auto url = parse_engine(arguments.value_or("prometheus", ""));
  if (!url) return failure("--prometheus: {}", url.error());
  options.call.url = *url;
  return first_error({read_option(arguments, "select", parse_selector, options.matchers),
                      read_credentials(arguments, options.call)});
}

}  // namespace gpusol::cli
