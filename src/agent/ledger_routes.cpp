#include "agent/ledger_routes.hpp"

#include "agent/past_reader.hpp"
#include "agent/shared_answers.hpp"
#include "base/strings.hpp"
#include "os/net/url.hpp"
#include "os/time_zone.hpp"
#include "views/json/plan.hpp"
#include "views/json/usage.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// A label's name goes into queries.
Result<> read_usage_by(std::string_view by, UsageOptions& options) {
  if (by.empty()) return {};
  const bool is_label = take_prefix(by, "label:");
  const auto* known = std::ranges::find(usage_by_names, by);
  if (is_label ? by.empty() || is_digit(by.front()) : known == usage_by_names.end())
    return failure("Give 'by' as user, namespace, workload, job, node, gpu-model or label:NAME");
  options.by = is_label ? UsageBy::Label : static_cast<UsageBy>(known - usage_by_names.begin());
  if (is_label) options.label = by;
  std::ranges::replace_if(options.label, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return {};
}

// The commands fetch steps of 5 minutes too. An agent's own minutes cost little more.
Seconds ledger_step(const SourceFacts& facts) { return facts.is_remote() ? 5min : 1min; }

/// The same for all questions that read the same frames. `how` says what is taken from them.
std::string reading_key_of(const Question& question, std::string_view how) {
  std::string key{how};
  for (const char* name : {"from", "to", "node"})
    key.append("&").append(query_value(question.request.parameter(name, "")));
  return key + version_of_input(question.settings, question.source);
}

// A node that was lacking may be back for the next question.
Seconds life_of_reading(const PastRequest& past, Deadline began_at, const Notices& notices) {
  if (!partial_words(notices).empty()) return past.reader.facts().answer_life;
  return SharedAnswers::Limits{}.life_of(past.reader.facts().answer_life, steady_now() - began_at);
}

}  // namespace

struct LedgerRoutes::CountedHours {
  UsageCounter counter;
  Notices notices;
};

struct LedgerRoutes::CountedDemand {
  CountedDemand(planning::GroupBy by, const Thresholds& limits, Time start)
      : table{by, limits}, from{start} {}

  planning::DemandTable table;
  Time from;
  Notices notices;
};

HttpResponse LedgerRoutes::usage(const Question& question) {
  const HttpRequest& request = question.request;
  UsageOptions options{.limits = question.settings.thresholds};
  if (const auto read = read_usage_by(request.parameter("by", ""), options); !read)
    return refusal(400, read.error());
  const auto past = past_request_of(question, {request.parameter("node", "")}, "-30d");
  if (!past) return past.error();
  const bool judges_jobs = options.by == UsageBy::Job;
  const std::string key = reading_key_of(question, judges_jobs ? "jobs" : "label:" + options.label);
  std::shared_ptr<CountedHours> hours = hours_.find(key);
  if (!hours) {
    const Deadline began_at = steady_now();
    hours = std::make_shared<CountedHours>(UsageCounter{options, {}});
    auto notices = past->reader.read({.span = past->span,
                                      .step = ledger_step(past->reader.facts()),
                                      .need = judges_jobs ? PastQuery::Need::All : PastQuery::Need::Hours,
                                      .label = options.label},
                                     [&](Frame& frame) { hours->counter.add(frame); });
    if (!notices) return notices.error();
    hours->notices = std::move(*notices);
    hours_.keep(key, hours, life_of_reading(*past, began_at, hours->notices));
  }
  hours->counter.choose(options.by, past->prices);
  UsageReport report = hours->counter.finish(hours->notices);
  if (report.span.empty()) return refusal(404, "There are no GPU-hours for that time");
  report.verdict += partial_words(hours->notices);
  JsonWriter json;
  return json_response(usage_json(json, report));
}

HttpResponse LedgerRoutes::plan(const Question& question) {
  using namespace planning;
  const HttpRequest& request = question.request;
  const auto* by = std::ranges::find(group_by_names, request.parameter("by", "workload"));
  const auto zone = TimeZone::named(request.parameter("timezone", "UTC"));
  if (by == group_by_names.end() || !zone)
    return refusal(400, zone.error_or("Give 'by' as workload, namespace, user, job or node"));
  const auto max_workloads =
      to_integer<std::size_t>(request.parameter("max_workloads", std::to_string(SIZE_MAX)));
  if (!max_workloads) return refusal(400, "Give 'max_workloads' a whole number");
  const auto past = past_request_of(question, {request.parameter("node", "")}, "-35d");
  if (!past) return past.error();
  const SourceFacts& facts = past->reader.facts();
  const std::string key = reading_key_of(question, *by);
  std::shared_ptr<CountedDemand> demand = demand_.find(key);
  if (!demand) {
    const Deadline began_at = steady_now();
    demand = std::make_shared<CountedDemand>(static_cast<GroupBy>(by - group_by_names.begin()),
                                             question.settings.thresholds, past->span.from);
    auto notices =
        past->reader.read({.span = past->span, .step = ledger_step(facts), .need = PastQuery::Need::Sizing},
                          [&](const Frame& frame) { demand->table.add(frame); });
    if (!notices) return notices.error();
    demand->table.finish();
    demand->notices = std::move(*notices);
    demand_.keep(key, demand, life_of_reading(*past, began_at, demand->notices));
  }
  if (demand->table.is_empty()) return refusal(404, "There is no GPU and no workload for that time");
  Notices notices = demand->notices;
  const bool is_partial =
      !partial_words(notices).empty() || std::ranges::contains(notices.notes, rows_lost_note, &Note::id);
  const Plan made = make_plan(demand->table, {.by = demand->table.by(),
                                              .network_limit = question.settings.network_limit,
                                              .storage_limit = question.settings.storage_limit,
                                              .price = past->prices,
                                              .now = facts.now,
                                              .from = demand->from,
                                              .zone_offset = [&](Time time) { return zone->offset(time); },
                                              .is_partial = is_partial});
  add_plan_notes(made, notices);
  return {.type = "application/json", .body = plan_json(made, notices, *max_workloads)};
}

}  // namespace gpusol
