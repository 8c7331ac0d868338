#include "agent/notifier.hpp"

#include "base/json_reader.hpp"
#include "base/strings.hpp"
#include "base/time_parser.hpp"
#include "os/fs/output.hpp"
#include "os/stop.hpp"
#include "views/json/alert.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_unsent_alerts = 1000;
constexpr std::string_view standing_mark = "standing ", unsent_mark = "unsent ";

Alert alert_from_json(const Json& json) {
  const auto member = [&](std::string_view name) { return std::string{text(json[name])}; };
  Alert alert{.key = member("key"),
              .kind = member("kind"),
              .id = member("id"),
              .title = member("title"),
              .severity = member("severity"),
              .summary = member("summary"),
              .advice = member("advice"),
              .node = member("node"),
              .place = member("place"),
              .owner = {.id = member("workload"),
                        .name = member("workload_name"),
                        .user = member("user"),
                        .name_space = member("namespace")},
              .from = from_rfc3339(member("from")).value_or(Time{})};
  for_each(json["gpus"], [&](const Json& gpu) { alert.gpus.emplace_back(text(gpu)); });
  return alert;
}

}  // namespace

Notifier::Notifier(Url url, const AgentSettings& settings, const Log& log)
    : url_{std::move(url)},
      state_path_{settings.history.path.empty() ? "" : settings.history.path + ".alerts"},
      log_{&log},
      tracker_{settings.thresholds, restore()},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

Notifier::~Notifier() {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, 1s, [this] { return unsent_.empty() || is_failing_; });
}

std::vector<Alert> Notifier::restore() {
  const std::string state = state_path_.empty() ? "" : read_file(state_path_).value_or("");
  simdjson::dom::parser parser;
  for (std::string_view line : split(state, '\n')) {
    const bool is_standing = take_prefix(line, standing_mark);
    if (!is_standing && !take_prefix(line, unsent_mark)) continue;
    Alert alert = alert_from_json(parser.parse(line.data(), line.size()));
    if (alert.key.empty()) continue;
    if (is_standing) {
      standing_.push_back(std::move(alert));
    } else {
      unsent_.push_back(std::string{line} + '\n');
    }
  }
  return standing_;
}

void Notifier::update(const Frame& frame, std::span<const Finding> findings, std::span<const Fault> faults) {
  const auto changes = tracker_.update(frame, findings, faults);
  if (changes.empty()) return;
  JsonWriter json;
  const std::scoped_lock lock{mutex_};
  for (const Alert& alert : changes) unsent_.emplace_back(alert_json(json, alert));
  // The first may be on its way.
  while (unsent_.size() > max_unsent_alerts) unsent_.erase(unsent_.begin() + 1);
  standing_ = tracker_.standing();
  is_saved_ = false;
  changed_.notify_all();
}

void Notifier::save() {
  std::unique_lock lock{mutex_};
  if (std::exchange(is_saved_, true) || state_path_.empty()) return;
  std::string state;
  for (JsonWriter json; const Alert& alert : standing_)
    state.append(standing_mark).append(alert_json(json, alert));
  for (const std::string& body : unsent_) state.append(unsent_mark).append(body);
  lock.unlock();
  if (const auto saved = replace_file(state_path_, state); !saved)
    log_->write(LogLevel::Warning, saved.error() + ". After a restart, alerts may be posted again");
}

std::optional<std::chrono::seconds> Notifier::post(const std::string& body, const std::stop_token& stop) {
  const auto reply = http_call({.url = url_,
                                .timeout = 10s,
                                .headers = {{"Content-Type", "application/json"}},
                                .posts = true,
                                .body = body,
                                .uses_proxy = true,
                                .stop = stop});
  if (failed_with(reply, HttpError::Kind::Stopped)) return 0s;
  const bool may_pass = !reply || reply->status == 408 || reply->status == 429 || reply->status >= 500;
  // The path of a webhook is its password.
  std::string problem;
  if (!reply || reply->status / 100 != 2) {
    problem = fmt::format("cannot post an alert to {}: {}. {}", url_.authority(),
                          reply ? fmt::format("HTTP status {}", reply->status) : reply.error().message,
                          may_pass ? "It will be tried again" : "Check --notify");
  }
  if (std::exchange(problem_, problem) != problem)
    log_->write(problem.empty() ? LogLevel::Info : LogLevel::Warning,
                problem.empty() ? "alerts are being posted again" : problem);
  if (!may_pass) return std::nullopt;
  return reply ? std::min<std::chrono::seconds>(reply->retry_after, 1h) : 0s;
}

void Notifier::run(const std::stop_token& stop) {
  std::chrono::seconds wait{};
  for (Deadline due_at; !stop.stop_requested(); save()) {
    std::unique_lock lock{mutex_};
    const auto is_due = [&] { return !unsent_.empty() && steady_now() >= due_at; };
    changed_.wait_until(lock, stop, unsent_.empty() ? steady_now() + 1h : due_at,
                        [&] { return !is_saved_ || is_due(); });
    if (!is_saved_ || !is_due()) continue;
    const std::string body = unsent_.front();
    lock.unlock();
    const auto asked = post(body, stop);
    wait = asked ? std::clamp<std::chrono::seconds>(2 * wait, 1s, 30s) : 0s;
    due_at = steady_now() + std::max(wait, asked.value_or(0s));
    lock.lock();
    is_failing_ = asked.has_value();
    if (!asked) unsent_.pop_front();
    is_saved_ = is_saved_ && is_failing_;
    changed_.notify_all();
  }
}

}  // namespace gpusol
