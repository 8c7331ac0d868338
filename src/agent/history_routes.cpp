#include "agent/history_routes.hpp"

#include "base/strings.hpp"
#include "model/period_bucketer.hpp"
#include "sources/time_bound.hpp"
#include "store/history_reader.hpp"
#include "views/html/plan_page.hpp"
#include "views/json/frame.hpp"
#include "views/json/history.hpp"
#include "views/json/plan.hpp"
#include "views/json/report.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view usual_figures =
    "busy_pct,sol.compute_pct,sol.memory_pct,memory.used_bytes,power_w";
constexpr std::size_t max_figures = 24;
constexpr int usual_points = 800, max_points = 2000;

// A report or a recording takes the finest tier that gives no more rows than this.
constexpr double max_rows = 5000;

Result<Span> span_of(const HttpRequest& request, Time now) {
  LogOptions options;
  options.zone = TimeZone::named("UTC").value_or(TimeZone{});
  const auto time_of = [&](const std::string& name, std::string_view fallback) -> Result<Time> {
    const auto bound = parse_time_bound(request.parameter(name, fallback), options, now);
    const Time* time = bound ? std::get_if<Time>(&*bound) : nullptr;
    if (time != nullptr && *time >= Time{} && *time < now + std::chrono::years{10}) return *time;
    return failure("Give '{}' as 2026-01-05T10:00:00Z, as a Unix time, or as -2h for two hours ago", name);
  };
  const auto from = time_of("from", request.path.ends_with("/plan") ? "-35d" : "-1h");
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
    if (!column || figures.size() == max_figures)
      return failure("Give 'metrics' up to {} keys of the frame, such as busy_pct or host.cpu.used_cores",
                     max_figures);
    if (std::ranges::none_of(figures, [&](const Trends::Figure& known) {
          return known.subject == subject && known.column == column;
        }))
      figures.emplace_back(subject, *column);
  }
  return figures;
}

/// Until `use` returns false.
Result<> read_history(const std::string& path, const HistoryRange& range, ReadIssues& issues,
                      const std::function<bool(const Frame&)>& use) {
  const auto reader = HistoryReader::open(path, range, issues);
  if (!reader) return error_of(reader);
  for (Frame frame; !stop_requested();) {
    const auto found = (*reader)->next(frame);
    if (!found) return error_of(found);
    if (!*found || !use(frame)) break;
  }
  return {};
}

HistoryRange range_for_rows(const Span& span) {
  const auto* tier = std::ranges::find_if(
      tiers, [&](const Tier& other) { return span.length() / other.length <= max_rows; });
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
  if (points < 1 || points > max_points)
    return refusal(400, fmt::format("Give 'points' from 1 to {}", max_points));
  Trends trends{span, static_cast<std::size_t>(points), *figures};
  ReadIssues issues{"history"};
  const auto read =
      read_history(path, {trends.from(), span.to, trends.step()}, issues, [&](const Frame& frame) {
        trends.add(frame);
        return true;
      });
  return json_or_failure(read, [&](JsonWriter& json) { return history_json(json, trends); });
}

HttpResponse report_of(const AgentSettings& settings, const Span& span) {
  RunSummary summary{settings.thresholds};
  ReadIssues issues{"history"};
  const auto read =
      read_history(settings.history.path, range_for_rows(span), issues, [&](const Frame& frame) {
        summary.add(frame);
        return true;
      });
  if (read && summary.empty()) return refusal(404, "The history has nothing for that time");
  return json_or_failure(read, [&](JsonWriter& json) {
    Notices notices;
    issues.add_to(notices);
    return report_json(json, make_report(std::move(summary), std::move(notices),
                                         {.price = settings.price, .model = settings.model}));
  });
}

HttpResponse plan_of(const AgentSettings& settings, const HttpRequest& request, const Span& span, Time now) {
  using namespace planning;
  const auto* by = std::ranges::find(group_by_names, request.parameter("by", "workload"));
  const auto zone = TimeZone::named(request.parameter("timezone", "UTC"));
  if (by == group_by_names.end() || !zone)
    return refusal(400, zone.error_or("Give 'by' as workload, namespace, user, job or node"));
  DemandTable demands{static_cast<GroupBy>(by - group_by_names.begin()), settings.thresholds};
  ReadIssues issues{"history"};
  const auto read =
      read_history(settings.history.path, {span.from, span.to, 1min}, issues, [&](const Frame& frame) {
        demands.add(frame);
        return true;
      });
  demands.finish();
  if (read && demands.is_empty()) return refusal(404, "The history has no GPU and no workload for that time");
  const bool is_markup = read && request.parameter("format", "json") == "html";
  HttpResponse response = json_or_failure(read, [&](JsonWriter&) {
    const Plan plan = make_plan(
        demands, {.price = settings.price, .now = now, .from = span.from, .zone_offset = [&](Time time) {
                    return zone->offset(time);
                  }});
    Notices notices;
    issues.add_to(notices);
    add_plan_notes(plan, notices);
    return is_markup ? plan_markup(plan, notices) : plan_json(plan, notices);
  });
  if (is_markup) response.type = "text/html; charset=utf-8";
  return response;
}

HttpResponse recording_of(const std::string& path, const HttpRequest& request, const Span& span) {
  const auto step = parse_duration(request.parameter("step", "0"));
  if (!step) return refusal(400, "Give 'step' a span, such as 5m");
  ReadIssues unused{""};
  if (const auto opened = HistoryReader::open(path, {}, unused); !opened)
    return refusal(503, "The history cannot be read: " + opened.error());
  const HistoryRange range = *step > 0s ? HistoryRange{span.from, span.to, *step} : range_for_rows(span);
  return {.type = "application/x-ndjson",
          .stream = [path, range, step = std::max(*step, Seconds{0.001})](const Send& send) {
            JsonWriter json;
            ReadIssues issues{"history"};
            bool is_open = true;
            PeriodBucketer bucketer{step, [&](const Frame& period) {
                                      is_open = is_open && send(recorded_frame_json(json, period));
                                    }};
            const auto read = read_history(path, range, issues, [&](const Frame& frame) {
              bucketer.add(frame);
              return is_open;
            });
            bucketer.finish();
            // A line without its end shows that the reply is not whole.
            if (!read || stop_requested()) send("{");
          }};
}

}  // namespace

HttpResponse answer_from_history(const AgentSettings& settings, const HttpRequest& request, Time now) {
  const auto span = span_of(request, now);
  if (!span) return refusal(400, span.error());
  if (request.path.ends_with("/plan")) return plan_of(settings, request, *span, now);
  if (request.path.ends_with("/report")) return report_of(settings, *span);
  return request.path.ends_with("/history") ? trends_of(settings.history.path, request, *span)
                                            : recording_of(settings.history.path, request, *span);
}

}  // namespace gpusol
