#include "server/history_routes.hpp"

#include "app/conclusion.hpp"
#include "app/moment.hpp"
#include "platform/strings.hpp"
#include "store/history_reader.hpp"
#include "views/html/plan_page.hpp"
#include "views/json/documents.hpp"
#include "views/json/plan.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view usual_figures =
    "busy_pct,sol.compute_pct,sol.memory_pct,memory.used_bytes,power_w";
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
  const auto from = time_of("from", request.path.ends_with("/plan") ? "-14d" : "-1h");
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
      return failure("Give 'metrics' up to {} keys of the frame, such as busy_pct or host.cpu.used_cores",
                     most_figures);
    if (std::ranges::none_of(figures, [&](const Trends::Figure& known) {
          return known.subject == subject && known.column == column;
        }))
      figures.emplace_back(subject, *column);
  }
  return figures;
}

/// Until `use` returns false.
Result<> read_history(const std::string& path, const HistoryRange& range, Ledger& ledger,
                      const std::function<bool(const Frame&)>& use) {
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
  const auto* tier = std::ranges::find_if(
      tiers, [&](const Tier& other) { return span.length() / other.length <= most_rows; });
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
  if (points < 1 || points > most_points)
    return refusal(400, fmt::format("Give 'points' from 1 to {}", most_points));
  Trends trends{span, static_cast<std::size_t>(points), *figures};
  Ledger ledger{"history"};
  const auto read =
      read_history(path, {trends.from(), span.to, trends.step()}, ledger, [&](const Frame& frame) {
        trends.add(frame);
        return true;
      });
  return json_or_failure(read, [&](JsonWriter& json) { return history_json(json, trends); });
}

HttpResponse report_of(const Request& settings, const Span& span) {
  const auto conclusion = std::make_unique<Conclusion>(Summary{settings.thresholds});
  Ledger ledger{"history"};
  const auto read =
      read_history(settings.serve.history, range_for_rows(span), ledger, [&](const Frame& frame) {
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

HttpResponse plan_of(const Request& settings, const HttpRequest& request, const Span& span, Time now) {
  using namespace sizing;
  const auto* by = std::ranges::find(group_by_names, request.parameter("by", "workload"));
  const auto zone = Zone::named(request.parameter("timezone", "UTC"));
  if (by == group_by_names.end() || !zone)
    return refusal(400, zone.error_or("Give 'by' as workload, namespace, user, job or node"));
  DemandBook book{static_cast<GroupBy>(by - group_by_names.begin()), settings.thresholds};
  Ledger ledger{"history"};
  const auto read =
      read_history(settings.serve.history, {span.from, span.to, 1min}, ledger, [&](const Frame& frame) {
        book.add(frame);
        return true;
      });
  book.finish();
  if (read && book.groups().empty())
    return refusal(404, "The history has no GPU and no workload for that time");
  const bool is_markup = read && request.parameter("format", "json") == "html";
  HttpResponse response = json_or_failure(read, [&](JsonWriter& json) {
    const Plan plan = make_plan(
        book, {.price = settings.job.price, .now = now, .from = span.from, .zone_offset = [&](Time time) {
                 return zone->offset(time);
               }});
    Remarks remarks;
    ledger.add_to(remarks);
    add_plan_notes(plan, remarks);
    return is_markup ? plan_markup(plan, remarks, [&](Time time) { return zone->format(time); })
                     : std::string{plan_json(json, plan, remarks)};
  });
  if (is_markup) response.type = "text/html; charset=utf-8";
  return response;
}

HttpResponse recording_of(const std::string& path, const HttpRequest& request, const Span& span) {
  const auto step = span_in(request.parameter("step", "0"));
  if (!step) return refusal(400, "Give 'step' a span, such as 5m");
  Ledger unused{""};
  if (const auto opened = HistoryReader::open(path, {}, unused); !opened)
    return refusal(503, "The history cannot be read: " + opened.error());
  const HistoryRange range = *step > 0s ? HistoryRange{span.from, span.to, *step} : range_for_rows(span);
  return {.type = "application/x-ndjson",
          .stream = [path, range, step = std::max(*step, Seconds{0.001})](const Send& send) {
            JsonWriter json;
            Ledger ledger{"history"};
            bool is_open = true;
            Slicer slicer{step, [&](const Frame& period) {
                            is_open = is_open && send(recorded_frame_json(json, period));
                          }};
            const auto read = read_history(path, range, ledger, [&](const Frame& frame) {
              slicer.add(frame);
              return is_open;
            });
            slicer.finish();
            // A line without its end shows that the reply is not whole.
            if (!read || stop_requested()) send("{");
          }};
}

}  // namespace

HttpResponse answer_from_history(const Request& settings, const HttpRequest& request, Time now) {
  const auto span = span_of(request, now);
  if (!span) return refusal(400, span.error());
  if (request.path.ends_with("/plan")) return plan_of(settings, request, *span, now);
  if (request.path.ends_with("/report")) return report_of(settings, *span);
  return request.path.ends_with("/history") ? trends_of(settings.serve.history, request, *span)
                                            : recording_of(settings.serve.history, request, *span);
}

}  // namespace gpusol
