#include "views/json/plan.hpp"

#include "app/commands.hpp"
#include "app/earlier_plan.hpp"
#include "platform/machine.hpp"
#include "platform/output.hpp"
#include "sources/prometheus/prometheus_source.hpp"
#include "views/csv/plan_csv.hpp"
#include "views/html/plan_page.hpp"
#include "views/text/plan.hpp"

namespace gpusol {
namespace {

Outcome<> print_follow_up(const Request& request, std::span<const sizing::FollowUp> results,
                          const Remarks& remarks) {
  JsonWriter json;
  const auto bad = std::ranges::count(results, sizing::Decision::RollBack, &sizing::FollowUp::decision);
  return print_result(request.format == Format::Json ? std::string{follow_up_json(json, results, remarks)}
                                                     : follow_up_text(results, remarks))
      .and_then([&] {
        return bad == 0 ? Outcome<>{}
                        : fail(ExitCode::CheckFailed, "{} should be rolled back", counted(bad, "step"));
      });
}

Outcome<> print_plan(const Request& request, const sizing::Plan& plan, const Remarks& remarks,
                     const Log& log) {
  const TimeFormat format = request.logs.zone.formatter();
  const std::string& page = request.job.html_file;
  const auto filed = blame(ExitCode::Failed,
                           page.empty() ? Result<>{} : replace_file(page, plan_page(plan, remarks, format)));
  if (JsonWriter json; request.format == Format::Json)
    return print_result(plan_json(json, plan, remarks)).and_then([&] { return filed; });
  if (request.format == Format::Csv) log.write(remarks);
  return print_result(request.format == Format::Csv ? plan_csv(plan) : plan_text(plan, remarks, format))
      .and_then([&] { return filed; });
}

}  // namespace

Outcome<> run_plan(const Request& request, const Log& log) {
  const auto checked =
      request.job.html_file.empty() ? Result<>{} : check_replaceable(request.job.html_file, plan_page_start);
  if (!checked) return blame(ExitCode::BadInput, checked);
  const bool checks = !request.earlier_plan.empty();
  const auto earlier = blame(ExitCode::BadInput, checks ? read_earlier_plan(request.earlier_plan)
                                                        : sizing::EarlierPlan{.by = request.plan.by});
  if (!earlier) return std::unexpected{earlier.error()};

  sizing::DemandBook book{earlier->by, request.thresholds};
  auto remarks = for_each_frame(request, log, true, [&](const Frame& frame) {
    book.add(frame);
    return Outcome<>{};
  });
  if (!remarks) return std::unexpected{remarks.error()};
  book.finish();
  if (book.groups().empty())
    return fail(ExitCode::BadInput, "the source has no GPU and no workload, so there is nothing to size");

  sizing::PlanOptions options = request.plan;
  options.price = request.job.price;
  options.now = wall_clock_now();
  if (const auto& from = request.selection.from)
    options.from =
        std::holds_alternative<Time>(*from) ? std::get<Time>(*from) : sizing::start_of(book.first());
  options.zone_offset = [&](Time time) { return request.logs.zone.offset(time); };
  options.is_partial = std::ranges::contains(remarks->notes, PrometheusSource::partial_note, &Note::id);
  if (checks) return print_follow_up(request, follow_up(*earlier, book, options), *remarks);
  const sizing::Plan plan = make_plan(book, std::move(options));
  add_plan_notes(plan, *remarks);
  return print_plan(request, plan, *remarks, log);
}

}  // namespace gpusol
