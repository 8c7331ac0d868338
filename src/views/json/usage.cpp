#include "views/json/usage.hpp"

#include "views/json/gpu_hours.hpp"

namespace gpusol {
namespace {

std::string usage_time(const UsageReport& report, const Span& span, Time Span::* end) {
  return report.clock == Clock::Utc && !span.empty() ? to_rfc3339(span.*end) : "";
}

void write_job_facts(JsonWriter& json, const UsageGroup& group, const UsageReport& report) {
  const JobFacts job = group.job.value_or(JobFacts{});
  json.key("owner").text(job.owner);
  json.key("user").text(job.user);
  json.key("account").text(job.account);
  json.key("namespace").text(job.name_space);
  json.key("job_name").text(job.name);
  json.key("state").text(job.state);
  json.key("start").text(usage_time(report, job.run, &Span::from));
  json.key("end").text(job.has_finished ? usage_time(report, job.run, &Span::to) : "");
  json.key("finished").boolean(job.has_finished);
  json.key("efficiency_pct").number(group.sum.hours.busy_pct());
  if (!job.main_finding) {
    json.key("main_finding").null();
    return;
  }
  const Finding& finding = *job.main_finding;
  json.key("main_finding").object([&] {
    json.key("id").text(finding.id);
    json.key("title").text(finding.title);
    json.key("sure").boolean(finding.sure);
    json.key("summary").text(finding.summary);
    json.key("advice").text(finding.advice);
  });
}

void write_usage_group(JsonWriter& json, const UsageGroup& group, const UsageReport& report) {
  json.key("name").text(group.name);
  write_gpu_hours(json, group.sum, report.groups_own_gpus());
  if (report.by == UsageBy::Job) write_job_facts(json, group, report);
  if (report.has_month_before())
    json.key("previous").object([&] { write_gpu_hours(json, group.before, report.groups_own_gpus()); });
}

}  // namespace

std::string_view usage_json(JsonWriter& json, const UsageReport& report, std::size_t max_groups) {
  const auto write_period = [&](const std::string& month, const Span& span, const LedgerSum& total) {
    json.key("from").text(usage_time(report, span, &Span::from));
    json.key("to").text(usage_time(report, span, &Span::to));
    json.key("month").text(month);
    json.key("total").object([&] { write_gpu_hours(json, total, true); });
  };
  return document(json, "usage", [&] {
    json.key("by").text(report.by_name);
    json.key("verdict").text(report.verdict);
    json.key("currency").text(report.prices.empty() ? "" : report.prices.currency);
    write_period(report.month, report.span, report.total);
    write_hour_shares(json, report.total.hours);
    json.key("duration_s").number(report.span.length().count());
    json.key("unseen_gpu_hours").number(report.unseen_hours);
    if (report.has_month_before()) {
      json.key("previous").object([&] {
        write_period(report.month_before, report.span_before, report.total_before);
      });
    } else {
      json.key("previous").null();
    }
    json.key("group_count").integer(report.groups.size());
    json.key("groups").objects(
        std::span{report.groups}.first(std::min(max_groups, report.groups.size())),
        [&](JsonWriter&, const UsageGroup& group) { write_usage_group(json, group, report); });
    json.key("caveats").array(report.caveats, [&](const Note& note) { json.text(note.id); });
    Notices notices = report.notices;
    notices.notes.insert(notices.notes.begin(), report.caveats.begin(), report.caveats.end());
    write_notices(json, notices);
  });
}

}  // namespace gpusol
