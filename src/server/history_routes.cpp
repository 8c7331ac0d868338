#include "server/history_routes.hpp"

#include "app/conclusion.hpp"
#include "app/moment.hpp"
#include "platform/strings.hpp"
#include "store/history_reader.hpp"
#include "views/json/documents.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view usual_figures = "busy_pct,sol.compute_pct,sol.memory_pct,memory.used_bytes,power_w";
constexpr std::size_t most_figures = 24;
constexpr int usual_points = 800, most_points = 2000;

// A report or a recording takes the finest tier that gives no more rows than this.
constexpr double most_rows = 5000;

Result<Span> span_of(const HttpRequest& request, Time now) {
  LogOptions options;
  options.zone = Zone::named("UTC").value_or(Zone{});
  const auto time_of = [&](const std::string& name, std::string_view fallback) -> Result<Time> {
    const auto moment = parse_moment(request.parameter(name, fallback), options, now);
    const Time* time = moment ? std::get_if<Time>(&*moment) : nullptr;
    if (time != nullptr && *time >= Time{} && *time < now + std::chrono::years{10}) return *time;
    return failure("Give '{}' as 2026-01-05T10:00:00Z, as a Unix time, or as -2h for two hours ago", name);
  };
  const auto from = time_of("from", "-1h");
  const auto to = time_of("to", "now");
  if (!from || !to) return error_of(from ? to : from);
  if (*from >= *to) return failure("'from' must be before 'to'");
  return Span{*from, *to};
}

// A GPU's keys stand bare, and the others' after their subject, as in "host.cpu.used_cores".
Result<std::vector<Trends::Figure>> figures_of(std::string_view list) {
  std::vector<Trends::Figure> figures;
  for (const auto name : split(list, ',')) {
    std::string_view key = name;
    Subject subject = Subject::Gpu;
    for (const Subject other : subjects) {
      if (key == name && take_prefix(key, fmt::format("{}.", name_of(other)))) subject = other;
    }
    const auto column = find_period_column(subject, key);
    if (!column || figures.size() == most_figures)
      return failure("Give 'metrics' up to {} keys of the frame, such as busy_pct or host.cpu.used_cores", most_figures);
    if (std::ranges::none_of(figures, [&](const Trends::Figure& known) { return known.subject == subject && known.column == column; }))
      figures.emplace_back(subject, *column);
  }
  return figures;
}

/// Until `use` returns false.
Result<> read_history(const std::string& path, const HistoryRange& range, Ledger& ledger, const std::function<bool(const Frame&)>& use) {
  const auto reader = HistoryReader::open(path, range, ledger);
  if (!reader) return error_of(reader);
  for (Frame frame; !stop_requested();) {
    const auto found = (*reader)->next(frame);
    if (!found) return error_of(found);
    if (!*found || !use(frame)) break;
  }
  return {};
}

HistoryRange range_for_rows(const Span& span) {
  const auto* tier = std::ranges::find_if(tiers, [&](const Tier& other) { return span.length() / other.length <= most_rows; });
  return {span.from, span.to, tier != tiers.end() ? tier->length : tiers.back().length};
}

HttpResponse json_or_failure(const Result<>& read, const auto& write) {
  if (!read) return refusal(503, "The history cannot be read: " + read.error());
  JsonWriter json;
  return {.type = "application/json", .body = std::string{write(json)}};
}

HttpResponse trends_of(const std::string& path, const HttpRequest& request, const Span& span) {
  const auto figures = figures_of(request.parameter("metrics", usual_figures));
  if (!figures) return refusal(400, figures.error());
  const int points = to_integer(request.parameter("points", std::to_string(usual_points))).value_or(0);
  if (points < 1 || points > most_points) return refusal(400, fmt::format("Give 'points' from 1 to {}", most_points));
  Trends trends{span, static_cast<std::size_t>(points), *figures};
  Ledger ledger{"history"};
  const auto read = read_history(path, {trends.from(), span.to, trends.step()}, ledger, [&](const Frame& frame) {
    trends.add(frame);
    return true;
  });
  return json_or_failure(read, [&](JsonWriter& json) { return history_json(json, trends); });
}

HttpResponse report_of(const Request& settings, const Span& span) {
  const auto conclusion = std::make_unique<Conclusion>(Summary{settings.thresholds});
  Ledger ledger{"history"};
  const auto read = read_history(settings.serve.history, range_for_rows(span), ledger, [&](const Frame& frame) {
    conclusion->summary.add(frame);
    return true;
  });
  if (read && conclusion->summary.empty()) return refusal(404, "The history has nothing for that time");
  return json_or_failure(read, [&](JsonWriter& json) {
    ledger.add_to(conclusion->remarks);
    conclusion->draw(settings);
    return report_json(json, conclusion->summary, conclusion->appraisal, conclusion->remarks);
  });
}

HttpResponse recording_of(const std::string& path, const Span& span) {
  Ledger unused{""};
  if (const auto opened = HistoryReader::open(path, {}, unused); !opened) return refusal(503, "The history cannot be read: " + opened.error());
  return {.type = "application/x-ndjson", .stream = [path, span](const Send& send) {
            JsonWriter json;
            Ledger ledger{"history"};
            const auto read = read_history(path, range_for_rows(span), ledger, [&](const Frame& frame) { return send(recorded_frame_json(json, frame)); });
            // A line without its end shows that the reply is not whole.
            if (!read || stop_requested()) send("{");
          }};
}

}  // namespace

HttpResponse answer_from_history(const Request& settings, const HttpRequest& request, Time now) {
  const auto span = span_of(request, now);
  if (!span) return refusal(400, span.error());
  if (request.path.ends_with("/report")) return report_of(settings, *span);
  return request.path.ends_with("/history") ? trends_of(settings.serve.history, request, *span) : recording_of(settings.serve.history, *span);
}

}  // namespace gpusol
