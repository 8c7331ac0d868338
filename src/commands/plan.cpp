#include "views/json/plan.hpp"

#include "commands/commands.hpp"
#include "commands/earlier_plan.hpp"
#include "os/fs/output.hpp"
#include "os/machine.hpp"
#include "sources/prometheus/prometheus_source.hpp"
#include "views/csv/plan_csv.hpp"
#include "views/html/plan_page.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace {

CommandResult<> print_step_check(const Request& request, std::span<const planning::StepCheck> results,
                                 const Notices& notices) {
  JsonWriter json;
  const auto bad = std::ranges::count(results, planning::Decision::RollBack, &planning::StepCheck::decision);
  return print_result(request.format == Format::Json ? std::string{step_check_json(json, results, notices)}
                                                     : step_check_text(results, notices))
      .and_then([&] {
        return bad == 0 ? CommandResult<>{}
                        : fail(ExitCode::CheckFailed, "{} should be rolled back", counted(bad, "step"));
      });
}

CommandResult<> print_plan(const Request& request, const planning::Plan& plan, const Notices& notices,
                           const Log& log) {
  const TimeFormat format = request.logs.zone.formatter();
  const std::string& page = request.job.html_file;
  const auto filed = with_exit_code(
      ExitCode::Failed, page.empty() ? Result<>{} : replace_file(page, plan_page(plan, notices, format)));
  if (JsonWriter json; request.format == Format::Json)
    return print_result(plan_json(json, plan, notices)).and_then([&] { return filed; });
  if (request.format == Format::Csv) log.write(notices);
  return print_result(request.format == Format::Csv ? plan_csv(plan) : plan_text(plan, notices, format))
      .and_then([&] { return filed; });
}

}  // namespace

CommandResult<> run_plan(const Request& request, const Log& log) {
  const auto checked =
      request.job.html_file.empty() ? Result<>{} : check_replaceable(request.job.html_file, plan_page_start);
  if (!checked) return with_exit_code(ExitCode::BadInput, checked);
  const bool checks = !request.earlier_plan.empty();
  const auto earlier =
      with_exit_code(ExitCode::BadInput, checks ? read_earlier_plan(request.earlier_plan)
                                                : planning::EarlierPlan{.by = request.plan.by});
  if (!earlier) return std::unexpected{earlier.error()};

  planning::DemandTable demands{earlier->by, request.thresholds};
  auto notices = for_each_frame(request, log, true, [&](const Frame& frame) {
    demands.add(frame);
    return CommandResult<>{};
  });
  if (!notices) return std::unexpected{notices.error()};
  demands.finish();
  if (demands.groups().empty())
    return fail(ExitCode::BadInput, "the source has no GPU and no workload, so there is nothing to size");

  planning::PlanOptions options = request.plan;
  options.price = request.job.price;
  options.now = wall_clock_now();
  if (const auto& from = request.selection.from)
    options.from =
        std::holds_alternative<Time>(*from) ? std::get<Time>(*from) : planning::start_of(demands.first());
  options.zone_offset = [&](Time time) { return request.logs.zone.offset(time); };
  options.is_partial = std::ranges::contains(notices->notes, PrometheusSource::partial_note, &Note::id);
  if (checks) return print_step_check(request, check_step(*earlier, demands, options), *notices);
  const planning::Plan plan = make_plan(demands, std::move(options));
  add_plan_notes(plan, *notices);
  return print_plan(request, plan, *notices, log);
}

}  // namespace gpusol
