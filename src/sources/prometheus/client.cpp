#include "sources/prometheus/client.hpp"

#include "base/json_reader.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "os/fs/file.hpp"
#include "os/stop.hpp"

namespace gpusol::prometheus {
namespace {

using namespace std::chrono_literals;
namespace ondemand = simdjson::ondemand;

constexpr std::size_t largest_reply = 256U << 20U;
constexpr int max_tries = 4;
constexpr auto longest_wait = 5min;

std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::string refusal_in(const HttpReply& reply) {
  if (reply.wants_key()) {
    return fmt::format(
        "HTTP status {}. Check --prometheus-token-file, --prometheus-login-file, "
        "--prometheus-cert and --header",
        reply.status);
  }
  if (reply.status == 404 || reply.status / 100 == 3)
    return fmt::format("HTTP status {}. Give the part of the address before /api/v1", reply.status);
  simdjson::dom::parser parser;
  return fmt::format(
      "HTTP status {}: {}", reply.status,
      trim(value_or(parser.parse(reply.body)["error"], std::string_view{reply.body}).substr(0, 300)));
}

// Prometheus and VictoriaMetrics answer 422 at their limits. Mimir, Thanos and gateways use other statuses.
bool is_too_large(const HttpResult& reply) {
  if (!reply) return failed_with(reply, HttpError::Kind::TooLarge);
  const std::string words = lower_case(std::string_view{reply->body}.substr(0, 1000));
  const bool names_limit = std::ranges::any_of(
      std::array{"too many samples", "exceed", "larger than max", "query timed out", "time range"},
      [&](const char* sign) { return words.contains(sign); });
  return reply->status == 422 || reply->status == 413 || reply->status == 504 ||
         (names_limit && reply->status != 429 && !reply->wants_key());
}

// A file that is being replaced may be missing or empty for a moment.
void renew_token(const std::string& path, std::string& token) {
  if (!is_regular_file(path)) return;
  const std::string text = read_file(path, 1U << 16U).value_or("");
  if (!trim(text).empty() && is_plain_ascii(trim(text))) token = trim(text);
}

std::expected<std::string, QueryError> get(const PrometheusOptions& options, const std::string& path) {
  HttpCall call = options.call;
  call.url.path += path;
  call.max_bytes = largest_reply;
  renew_token(options.token_file, call.token);
  auto wait = 500ms;
  for (int tries = 1;; ++tries, wait *= 2) {
    auto reply = http_call(call);
    if (reply && reply->status == 200) return std::move(reply->body);
    QueryError error{reply ? refusal_in(*reply) : reply.error().message, is_too_large(reply),
                     reply && reply->status / 100 == 4};
    const bool is_untrusted = failed_with(reply, HttpError::Kind::UntrustedCertificate);
    if (is_untrusted) error.message += ". Name its certificate's authority with --tls-ca";
    if (!reply && error.message.contains("certificate required"))
      error.message += ". Give a client certificate with --prometheus-cert";
    const auto asked = reply ? reply->retry_after : 0s;
    if (asked > longest_wait)
      error.message += fmt::format(". It asks to be tried again in {} s", asked.count());
    const std::string sent = call.token;
    renew_token(options.token_file, call.token);
    const bool may_pass = !reply || reply->status == 429 || reply->status >= 500 || call.token != sent;
    if (!may_pass || is_untrusted || (error.is_too_large && asked == 0s) || asked > longest_wait ||
        tries == max_tries)
      return std::unexpected{error};
    const Deadline due_at = steady_now() + std::max<std::chrono::milliseconds>(wait, asked);
    while (steady_now() < due_at) {
      if (stop_requested() || call.stop.stop_requested()) return std::unexpected{error};
      sleep_until(std::min(due_at, steady_now() + 200ms));
    }
  }
}

// A remark on a query's style leaves nothing out.
void keep_warning(std::string_view warning, std::string& kept) {
  if (!warning.starts_with("PromQL info")) kept = warning.substr(0, 200);
}

constexpr std::string_view partial_warning = "not every storage node answered";

Answer::Series read_series(ondemand::object item, const Steps& steps) {
  Answer::Series series{.values = std::vector<float>(steps.count, NAN)};
  for (auto label : item["metric"].get_object()) {
    std::string name{label.unescaped_key().value()};
    series.labels.emplace(std::move(name), label.value().get_string().value());
  }
  const auto first_s = static_cast<double>(unix_seconds(steps.first));
  for (auto point : item["values"].get_array()) {
    double step = -1;
    for (bool is_time = true; auto part : point.get_array()) {
      if (std::exchange(is_time, false)) {
        step = std::round((part.get_double().value() - first_s) / static_cast<double>(steps.length.count()));
      } else if (double value = NAN; part.get_double_in_string().get(value) != simdjson::SUCCESS) {
        // "NaN" and "+Inf" are no figures, and what is not even a string is no sample.
        std::ignore = part.get_string().value();
      } else if (step >= 0 && step < static_cast<double>(steps.count) && std::abs(value) < 1e30) {
        series.values[static_cast<std::size_t>(step)] = static_cast<float>(value);
      }
    }
  }
  return series;
}

std::expected<Answer, QueryError> read_answer(std::string& body, const Steps& steps) {
  Answer answer;
  bool has_data = false;
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(simdjson::pad(body));
    for (auto member : document.get_object()) {
      const std::string_view key = member.unescaped_key();
      if (key == "isPartial" && member.value().get_bool().value()) answer.warning = partial_warning;
      if (key == "warnings") {
        for (auto warning : member.value().get_array())
          keep_warning(warning.get_string().value(), answer.warning);
      }
      if (key != "data") continue;
      has_data = true;
      for (auto item : member.value()["result"].get_array())
        answer.series.push_back(read_series(item.get_object(), steps));
    }
  } catch (const simdjson::simdjson_error&) {
    has_data = false;
  }
  if (!has_data) return std::unexpected{QueryError{"its reply is not that of a range query"}};
  return answer;
}

}  // namespace

std::expected<Answer, QueryError> query_range(const PrometheusOptions& options, const std::string& query,
                                              const Steps& steps) {
  auto body = get(options, fmt::format("/api/v1/query_range?query={}&start={}&end={}&step={}",
                                       query_value(query), unix_seconds(steps.first),
                                       unix_seconds(steps.at(steps.count - 1)), steps.length.count()));
  return body ? read_answer(*body, steps) : std::unexpected{body.error()};
}

Result<LabelValues> label_values(const PrometheusOptions& options, std::string_view label,
                                 std::string_view selector) {
  const auto body = get(options, fmt::format("/api/v1/label/{}/values?start={}&end={}{}{}", label,
                                             unix_seconds(options.from), unix_seconds(options.to),
                                             selector.empty() ? "" : "&match%5B%5D=", query_value(selector)));
  if (!body) return std::unexpected{body.error().message};
  simdjson::dom::parser parser;
  const Json reply = parser.parse(*body);
  if (!reply["data"].is_array())
    return failure("its reply is not that of Prometheus's API. Give the part of the address before /api/v1");
  LabelValues found;
  for_each(reply["data"], [&](const Json& value) { found.values.emplace_back(text(value)); });
  for_each(reply["warnings"], [&](const Json& warning) { keep_warning(text(warning), found.warning); });
  if (value_or(reply["isPartial"], false)) found.warning = partial_warning;
  return found;
}

}  // namespace gpusol::prometheus
