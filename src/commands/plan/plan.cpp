#include "views/json/plan.hpp"
#include "base/strings.hpp"
#include "commands/command_list.hpp"
#include "commands/common/frames.hpp"
#include "commands/options/agent_options.hpp"
#include "commands/options/shared_options.hpp"
#include "commands/options/values.hpp"
#include "commands/plan/earlier_plan.hpp"
#include "os/fs/output.hpp"
#include "os/machine.hpp"
#include "sources/prometheus/prometheus_source.hpp"
#include "sources/source_log.hpp"
#include "views/csv/plan_csv.hpp"
#include "views/html/saved_page.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace {

constexpr auto plan_options = std::to_array<Option>({
    {"by", "WHAT", "Size each workload (default), namespace, user, job or node"},
    {"kind", "KIND",
     "Treat every workload as serving, training or dev (default: told from its name and its load)"},
    price_option,
    currency_option,
    network_limit_option,
    storage_limit_option,
    {"check", "PLAN.json", "After a step of that saved plan, say whether to go on, hold or roll back"},
    {"json", "", "Print the plan as JSON"},
    {"csv", "", "Print a row of CSV for each workload and resource"},
    {"html", "FILE", "Also write the plan as a web page that works offline"},
    log_interval_option,
});

struct PlanRequest {
  SourceOptions source;
  Thresholds thresholds;
  planning::PlanOptions plan;  ///< But for the time and the zone.
  std::string earlier_plan;    ///< The file that --check names.
  std::string html_file;
  OutputFormat format = OutputFormat::AsText;
};

// It has a month's end, whichever day that falls on.
constexpr std::chrono::weeks default_plan_span{5};

PlanRequest read_plan_request(OptionReader& options, const SharedOptions& shared) {
  PlanRequest request{.source = shared.source,
                      .thresholds = shared.analysis.thresholds,
                      .plan = {.price = shared.analysis.prices()},
                      .earlier_plan = options.text("check"),
                      .html_file = options.text("html"),
                      .format = read_output_format(options)};
  for (const std::string_view other : {"csv", "html", "by"}) {
    if (options.has("check") && options.has(other))
      options.reject(fmt::format("--{} does not go with --check. Leave it out", other));
  }
  if (const auto by = options.choose("by", planning::group_by_names))
    request.plan.by = static_cast<planning::GroupBy>(*by);
  if (const auto kind = options.choose("kind", planning::kind_names))
    request.plan.kind = static_cast<planning::Kind>(*kind);
  options.read("network-limit", parse_rate, request.plan.network_limit);
  options.read("storage-limit", parse_rate, request.plan.storage_limit);
  ask_for_periods(options, request.source, default_plan_span, planning::slot_length,
                  "a plan needs days of data");
  if (auto& fleet = request.source.prometheus) fleet->for_sizing = true;
  return request;
}

CommandResult<> print_step_check(const PlanRequest& request, std::span<const planning::StepCheck> results,
                                 const Notices& notices) {
  JsonWriter json;
  auto printed = print_result(request.format == OutputFormat::AsJson
                                  ? std::string{step_check_json(json, results, notices)}
                                  : step_check_text(results, notices));
  const auto bad = std::ranges::count(results, planning::Decision::RollBack, &planning::StepCheck::decision);
  if (!printed || bad == 0) return printed;
  return fail(ExitCode::CheckFailed, "{} should be rolled back", counted(bad, "step"));
}

CommandResult<> print_plan_json(const planning::Plan& plan, const Notices& notices) {
  constexpr std::size_t batch_bytes = 1U << 16U;
  CommandResult<> printed;
  std::string batch;
  write_plan_json(plan, notices, [&](std::string_view part) {
    if (printed) batch += part;
    if (batch.size() >= batch_bytes) printed = print_result(std::exchange(batch, {}));
  });
  return printed ? print_result(batch) : printed;
}

CommandResult<> print_plan(const PlanRequest& request, const planning::Plan& plan, const Notices& notices,
                           const Log& log) {
  const Result<> saved =
      request.html_file.empty()
          ? Result<>{}
          : replace_file(request.html_file,
                         saved_page(plan_page_start, plan_json(plan, notices, max_page_workloads),
                                    request.source.logs.zone.name()));
  const bool is_csv = request.format == OutputFormat::AsCsv;
  if (is_csv) log_notices(log, notices);
  auto printed = request.format == OutputFormat::AsJson
                     ? print_plan_json(plan, notices)
                     : print_result(is_csv ? plan_csv(plan) : plan_text(plan, notices));
  if (!printed) return printed;
  return with_exit_code(ExitCode::Failed, saved);
}

CommandResult<> run_plan(const PlanRequest& request, const Log& log) {
  const auto checked =
      request.html_file.empty() ? Result<>{} : check_replaceable(request.html_file, plan_page_start);
  if (!checked) return with_exit_code(ExitCode::BadInput, checked);
  const bool checks = !request.earlier_plan.empty();
  const auto earlier =
      checks ? read_earlier_plan(request.earlier_plan) : planning::EarlierPlan{.by = request.plan.by};
  if (!earlier) return error_of(ExitCode::BadInput, earlier);

  // A check needs only what came after the plan.
  SourceOptions source = request.source;
  if (auto& fleet = source.prometheus; checks && fleet && earlier->to <= fleet->to)
    fleet->from = std::max<Time>(fleet->from, earlier->to - std::chrono::days{1});
  planning::DemandTable demands{earlier->by, request.thresholds};
  auto notices = for_each_frame(source, log, true, [&](const Frame& frame) {
    demands.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return error_of(notices);
  demands.finish();
  if (demands.is_empty())
    return fail(ExitCode::BadInput, "the source has no GPU and no workload, so there is nothing to size");

  planning::PlanOptions options = request.plan;
  options.now = wall_clock_now();
  if (const auto& from = request.source.selection.from)
    options.from = std::holds_alternative<Time>(*from) ? std::get<Time>(*from)
                                                       : planning::start_of(demands.span().first);
  options.zone_offset = [&](Time time) { return request.source.logs.zone.offset(time); };
  options.is_partial = std::ranges::any_of(notices->notes, [](const Note& note) {
    return note.id == PrometheusSource::partial_note || note.id == rows_lost_note;
  });
  if (checks) return print_step_check(request, check_step(*earlier, demands, options), *notices);
  const planning::Plan plan = make_plan(demands, std::move(options));
  add_plan_notes(plan, *notices);
  return print_plan(request, plan, *notices, log);
}

}  // namespace

constexpr Command plan_command{
    .name = "plan",
    .task = Task::Save,
    .summary = "Say how much hardware is needed, and how to cut it safely",
    .description =
        "Finds the workloads that have too many or too few GPUs, and gives the steps to change that, with "
        "what they save. It needs days or weeks of data: a log, an agent's history or Prometheus. It changes "
        "nothing itself.",
    .examples =
        "  gpusol plan --price 2.50                the local agent's last five weeks\n"
        "  gpusol plan gpu.csv --kind serving --html plan.html\n"
        "  gpusol plan --prometheus http://prometheus:9090 --json > plan.json\n"
        "  gpusol plan --prometheus http://prometheus:9090 --check plan.json",
    .groups = {{{"Options", plan_options}}},
    .unlisted = "local silence",
    .reads_only_past = true,
    .uses_agents = true,
    .uses_prometheus = true,
    .run = read_and_run<read_plan_request, run_plan>};

}  // namespace gpusol
