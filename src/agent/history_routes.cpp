#include "agent/history_routes.hpp"

#include "agent/parameters.hpp"
#include "agent/past_reader.hpp"
#include "base/strings.hpp"
#include "model/period_bucketer.hpp"
#include "sources/time_bound.hpp"
#include "store/history_file.hpp"
#include "views/json/frame.hpp"
#include "views/json/history.hpp"
#include "views/json/report.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

constexpr int usual_points = 800, max_points = 2000;

// Charts and reports have something for each GPU, and so are for a part of a large fleet.
constexpr std::size_t max_detailed_gpus = 512;

constexpr std::string_view nothing_in_span = "There are no figures for that time";

OrRefusal<PastRequest> detailed_request_of(const Question& question) {
  auto past = past_request_of(question, scope_of(question.request), "-1h");
  if (!past || !past->reader.facts().is_remote() || past->reader.gpu_count() <= max_detailed_gpus)
    return past;
  return refuse(
      400,
      fmt::format("That is {} GPUs, and one view can have {}. Choose a node, a GPU or a smaller workload",
                  past->reader.gpu_count(), max_detailed_gpus));
}

// Fewer points keep every GPU in the answer.
std::size_t points_for(const PastRequest& past, std::size_t wanted, std::size_t figure_count) {
  constexpr std::size_t min_points = 24;
  constexpr std::size_t few_gpus = 16;
  const std::size_t gpus = past.reader.gpu_count();
  if (gpus > few_gpus)
    wanted = std::min(wanted, std::max(min_points, Trends::max_cells / gpus / figure_count));
  const double fetched = past.reader.facts().max_gpu_steps / static_cast<double>(gpus + 1);
  return fetched > 0 ? std::min(wanted, std::max(min_points, static_cast<std::size_t>(fetched))) : wanted;
}

// Prometheus gives only means of whole steps. Shorter ones give a point its extremes, and reach nearer to
// now.
Seconds step_to_read(const PastRequest& past, const Trends& trends) {
  const std::chrono::seconds finest = past.reader.finest_step(past.span);
  const bool is_better = past.reader.facts().kind == SourceKind::Prometheus && trends.step() % finest == 0s;
  return is_better ? finest : trends.step();
}

std::string why_so_coarse(const SourceFacts& facts, const Trends& trends) {
  const std::string step = duration(trends.step());
  if (!facts.has_tiers)
    return fmt::format("Each point is a mean of {}, since the samples are that far apart.", step);
  std::string text = fmt::format("The history has only means of {} for this time.", step);
  if (trends.step() == tiers[1].length && facts.now - trends.from() > tiers[0].retention)
    text += " Readings for each second are kept for only an hour.";
  if (trends.step() == tiers[2].length) text += " Means for each minute are kept for 35 days at most.";
  return text;
}

void add_chart_notes(const SourceFacts& facts, const Trends& trends, Notices& notices) {
  if (trends.series().empty()) {
    notices.notes.emplace_back("no-data", fmt::format("{}.", nothing_in_span));
  } else if (trends.is_coarsened() && facts.kind != SourceKind::Prometheus) {
    // Prometheus's own note gives its step.
    notices.notes.emplace_back("coarse-history", why_so_coarse(facts, trends));
  } else if (trends.coarse_share() > 0.03) {
    notices.notes.emplace_back(
        "coarse-history",
        fmt::format("For {} of this time there are only longer means, so points repeat there.",
                    percent(100 * trends.coarse_share())));
  }
  if (!trends.is_complete())
    notices.notes.emplace_back("too-many-series", "There are too many series, and some are left out.");
}

// An hour's mean would hide a GPU that was idle for half of it, so the steps are no longer than they must be.
Seconds usual_recording_step(const Span& span) {
  constexpr double max_rows = 5000;
  const Seconds needed = span.length() / max_rows;
  return needed <= 1s ? Seconds{} : std::chrono::ceil<std::chrono::minutes>(needed);
}

}  // namespace

HttpResponse history_answer(const Question& question) {
  const auto figures = figures_of(question.request);
  if (!figures) return refusal(400, figures.error());
  const int wanted =
      to_integer(question.request.parameter("points", std::to_string(usual_points))).value_or(0);
  if (wanted < 1 || wanted > max_points)
    return refusal(400, fmt::format("Give 'points' from 1 to {}", max_points));
  const auto past = detailed_request_of(question);
  if (!past) return past.error();
  const SourceFacts& facts = past->reader.facts();
  const std::size_t points = points_for(*past, static_cast<std::size_t>(wanted), figures->size());

  // How fine the past still is shows only once it is read. If it is too coarse, it is read again.
  for (std::chrono::seconds min_step = facts.finest_step;;) {
    Trends trends{past->span, points, *figures, min_step};
    const Time to = trends.is_coarsened() ? trends.to() : past->span.to;
    auto notices = past->reader.read({.span = {trends.from(), to}, .step = step_to_read(*past, trends)},
                                     [&](const Frame& frame) { trends.add(frame); });
    if (!notices) return notices.error();
    if (trends.true_step() > trends.step() &&
        std::exchange(min_step, trends.true_step()) == facts.finest_step)
      continue;
    add_chart_notes(facts, trends, *notices);
    JsonWriter json;
    return json_response(history_json(json, trends, *notices));
  }
}

HttpResponse report_answer(const Question& question) {
  const auto past = detailed_request_of(question);
  if (!past) return past.error();
  const Scope scope = scope_of(question.request);
  Thresholds limits = question.settings.thresholds;
  // The count that a node should have says nothing of a few chosen GPUs.
  if (scope.chooses_gpus()) limits.expected_gpus = 0;
  RunSummary summary{std::move(limits)};
  Seconds shared_step{};
  auto notices = past->reader.read(
      {.span = past->span, .step = past->reader.finest_step(past->span)}, [&](const Frame& frame) {
        // In a step that a job had only in part, the figures are not its own.
        const auto is_whole = [&](const Workload& workload) {
          return scope.has_workload(frame, workload) && present_share(frame, workload) >= 0.99;
        };
        if (scope.workload.empty() || std::ranges::any_of(frame.workloads, is_whole)) {
          summary.add(frame);
        } else {
          shared_step = frame.interval;
        }
      });
  if (!notices) return notices.error();
  if (summary.empty() && shared_step > 0s) {
    return refusal(404,
                   fmt::format("It did not hold its GPUs for one whole step of {}, so no figure is its own",
                               duration(shared_step)));
  }
  if (summary.empty()) return refusal(404, nothing_in_span);
  const std::string partial = partial_words(*notices);
  Report report = make_report(std::move(summary), std::move(*notices),
                              {.price = past->prices, .model = question.settings.model});
  report.headline.parts.emplace_back(Headline::Role::Words, partial);
  for (Finding& finding : report.diagnosis.findings) finding.sure = finding.sure && partial.empty();
  JsonWriter json;
  return json_response(report_json(json, report));
}

HttpResponse recording_answer(FleetSource& source, const HttpRequest& request) {
  const auto span = span_of(request, source.facts().now);
  if (!span) return refusal(400, span.error());
  const auto step = parse_duration(request.parameter("step", "0"));
  if (!step) return refusal(400, "Give 'step' a span, such as 5m");
  const PastQuery query{.span = *span, .step = *step > 0s ? *step : usual_recording_step(*span)};
  if (const auto opened = source.read(query, [](const Frame&) { return false; }); !opened)
    return refusal(503, opened.error());
  return {.type = "application/x-ndjson", .stream = [&source, query](const Send& send) {
            JsonWriter json;
            bool is_open = true;
            PeriodBucketer bucketer{std::max(query.step, Seconds{0.001}), [&](const Frame& period) {
                                      is_open = is_open && send(recorded_frame_json(json, period));
                                    }};
            const auto read = source.read(query, [&](const Frame& frame) {
              bucketer.add(frame);
              return is_open;
            });
            bucketer.finish();
            // A line without its end shows that the reply is not whole.
            if (!read || stop_requested()) send("{");
          }};
}

}  // namespace gpusol
