#include "views/json/findings.hpp"

#include <utility>
#include "analysis/report/owners.hpp"
#include "views/json/gpu_hours.hpp"

namespace gpusol {
namespace {

Reading if_timed(const Report& report, Reading hours) {
  return report.notices.lacks_times ? Reading{} : hours;
}

void write_means(JsonWriter& json, const GpuStats& stats) {
  json.key("busy_pct").number(stats.mean(signal::Busy));
  json.key("compute_sol_pct").number(stats.mean(signal::Compute));
  json.key("memory_sol_pct").number(stats.mean(signal::Memory));
  json.key("power_w").number(stats.mean(signal::Power));
}

void write_phase(JsonWriter& json, const Phase& phase, Clock clock) {
  json.key("name").text(phase.name);
  json.key("marked").boolean(phase.is_marked);
  json.key("main").boolean(phase.is_main);
  Span whole = phase.is_marked ? Span{} : phase.stats.span;
  for (const Span& span : phase.spans) whole.add(span);
  write_span(json, whole, clock);
  json.key("duration_s").number(phase.length.count());
  json.key("share_pct").number(phase.share_pct);
  json.key("count").integer(phase.count);
  write_means(json, phase.stats);
}

void write_job(JsonWriter& json, const JobFigures& job, const Report& report) {
  json.key("command").text(job.command);
  json.key("exit_code").integer(job.exit_code);
  json.key("signal").integer(job.signal);
  json.key("ending").text(ending_of(job));
  json.key("gpus").texts(job.gpus);
  json.key("shared_gpus").texts(job.shared_gpus);
  if (job.throughput.mean) {
    json.key("throughput").object([&] {
      json.key("mean").number(job.throughput.mean);
      json.key("unit").text(job.throughput.unit);
      json.key("per_gpu").boolean(job.throughput.per_gpu);
    });
  } else {
    json.key("throughput").null();
  }
  json.key("step_time_s").number(job.step_time_s);
  json.key("latency_s").number(job.latency_s);
  json.key("last_step").number(job.last_step);
  json.key("pause_s").number(job.pause_s);
  json.key("cpu_cores").number(job.cpu_cores);
  json.key("cpu_limit_cores").number(job.cpu_limit_cores);
  json.key("peak_memory_bytes").number(job.peak_memory_bytes);
  json.key("peak_gpu_memory_bytes").number(report.peak_memory_bytes);
  json.key("gpu_memory_left_bytes").number(report.memory_left_bytes);
  json.key("energy_j").number(report.energy_j);
  json.key("joules_per_token").number(job.joules_per_token);
  json.key("joules_per_sample").number(job.joules_per_sample);
  json.key("mfu_pct").number(job.mfu_pct);
  json.key("mfu_lower_bound").boolean(job.mfu_lower_bound);
}

void write_evidence(JsonWriter& json, std::span<const Evidence> evidence) {
  json.key("evidence").object([&] {
    for (const auto& [key, value] : evidence) {
      if (value) json.key(key).number(value);
    }
  });
}

void write_not_checked(JsonWriter& json, const NotChecked& entry) {
  json.key("id").text(entry.id);
  json.key("gpus").texts(entry.gpus);
  json.key("reason").text(entry.reason);
}

void write_owners(JsonWriter& json, std::span<const JobOwner> owners) {
  json.key("owner").text(owners_text(owners));
  json.key("jobs").array(owners, [&](const JobOwner& owner) { json.text(owner.job); });
}

void write_tenure(JsonWriter& json, const JobTenure& job, Clock clock) {
  json.key("job").text(job.owner.job);
  json.key("workload").text(job.owner.workload);
  json.key("user").text(job.owner.user);
  json.key("namespace").text(job.owner.name_space);
  json.key("owner").text(job.owner.text());
  json.key("nodes").texts(job.nodes);
  json.key("gpus").texts(job.gpus);
  write_span(json, job.span, clock);
}

}  // namespace

void write_span(JsonWriter& json, const Span& span, Clock clock) {
  const bool dated = clock == Clock::Utc && !span.empty();
  json.key("from").text(dated ? to_rfc3339(span.from) : "");
  json.key("to").text(dated ? to_rfc3339(span.to) : "");
  if (dated || span.empty()) return;
  json.key("from_s").number(std::max(0.0, Seconds{span.from.time_since_epoch()}.count()));
  json.key("to_s").number(Seconds{span.to.time_since_epoch()}.count());
}

void write_facts(JsonWriter& json, std::span<const Fact> facts) {
  json.key("facts").objects(facts, [](JsonWriter& out, const Fact& fact) {
    out.key("title").text(fact.title);
    out.key("text").text(fact.text);
  });
}

void write_fault_groups(JsonWriter& json, std::span<const Fault> faults, Clock clock) {
  json.key("health_groups").objects(group_faults(faults), [clock](JsonWriter& out, const FaultGroup& group) {
    const Fault& fault = *group.latest;
    out.key("id").text(fault.id);
    out.key("label").text(fault.label());
    out.key("status").text(name_of(fault.status));
    out.key("node").text(fault.node);
    out.key("gpus").texts(group.gpus);
    write_span(out, group.span, clock);
    out.key("times").integer(group.max_times);
    out.key("active").boolean(group.stands);
    out.key("summary").text(fault.summary);
    out.key("action").text(fault.action);
  });
}

void write_faults(JsonWriter& json, std::span<const Fault> faults, Clock clock) {
  json.objects(faults, [clock](JsonWriter& out, const Fault& fault) {
    out.key("id").text(fault.id);
    out.key("status").text(name_of(fault.status));
    out.key("node").text(fault.node);
    out.key("gpu").text(fault.gpu);
    write_span(out, fault.span, clock);
    out.key("active").boolean(!fault.cleared);
    out.key("cleared").text(fault.cleared && clock == Clock::Utc ? to_rfc3339(*fault.cleared) : "");
    out.key("cause").text(fault.cause);
    out.key("summary").text(fault.summary);
    write_evidence(out, fault.evidence);
    out.key("action").text(fault.action);
  });
}

void write_finding(JsonWriter& json, const Finding& finding, Clock clock, const Report* report) {
  json.key("id").text(finding.id);
  json.key("title").text(finding.title);
  json.key("severity").text(severity_names.at(std::to_underlying(finding.severity)));
  json.key("gpus").texts(finding.gpus);
  json.key("server").text(finding.server);
  write_span(json, finding.span, clock);
  json.key("phase").text(finding.phase);
  json.key("sure").boolean(finding.sure);
  json.key("cause").text(finding.cause);
  json.key("summary").text(finding.summary);
  write_evidence(json, finding.evidence);
  json.key("advice").text(finding.advice);
  json.key("confirm").text(finding.confirm);
  json.key("look_for").text(finding.look_for);
  if (report == nullptr) return;
  json.key("where").text(finding.where);
  json.key("checked").text(finding.checked);
  json.key("lost_gpu_hours").number(if_timed(*report, report->hours_of(finding.lost_s)));
  json.key("lost_pct").number(report->share_pct(finding.lost_s));
  json.key("cost").number(report->cost_of(finding.lost_s));
  json.key("loss").text(finding.lost_s.value_or(0) > 0 ? loss_of(finding, *report) : "");
  write_owners(json, owners_of(finding, report->summary));
  json.key("spans").objects(spans_of(finding, report->summary.series()),
                            [&](JsonWriter&, const Span& span) { write_span(json, span, clock); });
}

void write_current_finding(JsonWriter& json, const Finding& finding, const Frame& frame) {
  write_finding(json, finding, frame.clock, nullptr);
  write_owners(json, owners_of(finding, frame));
  json.key("lost_gpus").number(lost_gpus_of(finding));
}

void write_conclusions(JsonWriter& json, const Report& report, Clock clock) {
  json.key("verdict").text(report.headline.text());
  json.key("steady").object([&] { write_means(json, report.steady); });
  if (report.job) {
    json.key("job").object([&] { write_job(json, *report.job, report); });
  } else {
    json.key("job").null();
  }
  json.key("cost").object([&] {
    json.key("energy_j").number(report.energy_j);
    json.key("gpu_hours").number(if_timed(report, report.usage.hours.installed()));
    json.key("lost_gpu_hours").number(if_timed(report, report.hours_of(report.lost_s())));
    json.key("price").number(report.price());
    json.key("total").number(report.price().times(report.usage.hours.installed()));
    json.key("lost").number(report.cost_of(report.lost_s()));
  });
  if (report.notices.lacks_times) {
    json.key("usage").null();
  } else {
    json.key("usage").object([&] { write_gpu_hours(json, report.usage, true); });
  }
  json.key("currency").text(report.prices.empty() ? "" : report.prices.currency);
  json.key("phases").objects(report.phases,
                             [&](JsonWriter&, const Phase& phase) { write_phase(json, phase, clock); });
  json.key("findings").objects(report.diagnosis.findings, [&](JsonWriter&, const Finding& finding) {
    write_finding(json, finding, clock, &report);
  });
  json.key("all_clear").text(report.headline.knows_activity ? all_clear(report) : "");
  write_facts(json, facts_of(report));
  json.key("jobs").objects(jobs_of(report.summary),
                           [&](JsonWriter&, const JobTenure& job) { write_tenure(json, job, clock); });
  write_faults(json.key("health"), report.faults, clock);
  write_fault_groups(json, report.faults, clock);
  json.key("not_checked").objects(report.diagnosis.not_checked, write_not_checked);
}

}  // namespace gpusol
