#include "sources/prometheus/client.hpp"

#include "base/json_reader.hpp"
#include "base/strings.hpp"
#include "os/stop.hpp"

namespace gpusol::prometheus {
namespace {

using namespace std::chrono_literals;
namespace ondemand = simdjson::ondemand;

constexpr std::size_t largest_reply = 256U << 20U;
constexpr int max_tries = 4;

std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::string refusal_in(const HttpReply& reply) {
  if (reply.wants_key())
    return fmt::format("HTTP status {}. Check --prometheus-token-file, --prometheus-login-file and --header",
                       reply.status);
  if (reply.status == 404 || reply.status / 100 == 3)
    return fmt::format("HTTP status {}. Give the address that stands before /api/v1", reply.status);
  simdjson::dom::parser parser;
  return fmt::format(
      "HTTP status {}: {}", reply.status,
      trim(value_or(parser.parse(reply.body)["error"], std::string_view{reply.body}).substr(0, 300)));
}

Result<std::string> get(const PrometheusOptions& options, const std::string& path) {
  HttpCall call = options.call;
  call.url.path += path;
  call.max_bytes = largest_reply;
  auto wait = 500ms;
  for (int tries = 1;; ++tries, wait *= 2) {
    auto reply = http_call(call);
    if (reply && reply->status == 200) return std::move(reply->body);
    if (failed_with(reply, HttpError::Kind::UntrustedCertificate))
      return failure("{}. Name its certificate's authority with --tls-ca", reply.error().message);
    const bool may_pass = !reply || reply->status == 429 || reply->status >= 500;
    if (!may_pass || tries == max_tries || stop_requested() || call.stop.stop_requested())
      return failure("{}", reply ? refusal_in(*reply) : reply.error().message);
    sleep_until(steady_now() + wait);
  }
}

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
      } else if (const double value = to_number(part.get_string().value()).value_or(NAN);
                 step >= 0 && step < static_cast<double>(steps.count) && std::abs(value) < 1e30) {
        series.values[static_cast<std::size_t>(step)] = static_cast<float>(value);
      }
    }
  }
  return series;
}

Result<Answer> read_answer(std::string& body, const Steps& steps) {
  Answer answer;
  bool has_data = false;
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(simdjson::pad(body));
    for (auto member : document.get_object()) {
      const std::string_view key = member.unescaped_key();
      if (key == "isPartial" && member.value().get_bool().value())
        answer.warning = "not every storage node answered";
      if (key == "warnings") {
        for (auto warning : member.value().get_array())
          answer.warning = warning.get_string().value().substr(0, 200);
      }
      if (key != "data") continue;
      has_data = true;
      for (auto item : member.value()["result"].get_array())
        answer.series.push_back(read_series(item.get_object(), steps));
    }
  } catch (const simdjson::simdjson_error&) {
    has_data = false;
  }
  return has_data ? Result<Answer>{std::move(answer)} : failure("its reply is not that of a range query");
}

}  // namespace

Result<Answer> query_range(const PrometheusOptions& options, const std::string& query, const Steps& steps) {
  auto body = get(options, fmt::format("/api/v1/query_range?query={}&start={}&end={}&step={}",
                                       query_value(query), unix_seconds(steps.first),
                                       unix_seconds(steps.at(steps.count - 1)), steps.length.count()));
  return body ? read_answer(*body, steps) : error_of(body);
}

Result<std::set<std::string>> metric_names(const PrometheusOptions& options) {
  const auto body = get(options, fmt::format("/api/v1/label/__name__/values?start={}&end={}",
                                             unix_seconds(options.from), unix_seconds(options.to)));
  if (!body) return error_of(body);
  simdjson::dom::parser parser;
  const Json list = parser.parse(*body)["data"];
  if (!list.is_array())
    return failure("its reply is not that of Prometheus's API. Give the address that stands before /api/v1");
  std::set<std::string> names;
  for_each(list, [&](const Json& name) { names.emplace(text(name)); });
  return names;
}

}  // namespace gpusol::prometheus
