#include "views/text/findings.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "base/utf8.hpp"
#include "views/text/capture.hpp"
#include "views/text/health.hpp"
#include "views/text/notices.hpp"
#include "views/text/servers.hpp"

namespace gpusol {
namespace {

std::string phase_line(const std::vector<Phase>& phases) {
  if (phases.size() < 2 && (phases.empty() || !phases.front().is_marked)) return {};
  const auto parts =
      phases | std::views::transform([](const Phase& phase) {
        return fmt::format("{} {} ({}{})", phase.name, duration(phase.length), percent(phase.share_pct),
                           phase.count > 1 ? fmt::format(", {} times", phase.count) : "");
      });
  return wrapped("Phases   ", fmt::to_string(fmt::join(parts, ", ")));
}

std::string paragraphs(std::initializer_list<std::string> parts) {
  std::string text;
  for (const auto& part : parts) {
    if (!part.empty()) text.append(part).append(part.ends_with("\n\n") ? "" : "\n");
  }
  return text;
}

}  // namespace

std::string findings_text(std::span<const Finding> findings, const RunSeries& series, const Report* report) {
  // A fleet can have one kind of finding on hundreds of GPUs, each with figures of its own.
  constexpr std::size_t max_of_a_kind = 8;
  const std::string indent(9, ' ');
  std::map<std::string_view, std::size_t> shown;
  std::map<std::string_view, std::size_t> gpus_left_out;
  const Finding* previous = nullptr;
  std::string text;
  for (const Finding& finding : findings) {
    if (++shown[finding.id] > max_of_a_kind && !finding.gpus.empty()) {
      gpus_left_out[finding.id] += finding.gpus.size();
      continue;
    }
    const std::string circumstances = circumstances_of(finding, series, report);
    text += wrapped(fmt::format("{:<9}", severity_names.at(std::to_underlying(finding.severity))),
                    std::string{finding.title} + (circumstances.empty() ? "" : " (" + circumstances + ')'));
    text += wrapped(indent, finding.summary);
    if (!finding.where.empty()) text += wrapped(indent + "Where: ", finding.where);
    const bool repeats_advice = previous != nullptr && previous->advice == finding.advice;
    previous = &finding;
    if (repeats_advice) {
      text += wrapped(indent + "→ ", "The same advice as above.");
      continue;
    }
    text += wrapped(indent + "→ ", finding.advice);
    if (report == nullptr || finding.severity == Severity::Info) continue;
    // A command stays on one line, so that it can be copied.
    if (!finding.confirm.empty()) text += indent + "Confirm: " + printable(finding.confirm) + '\n';
    if (!finding.look_for.empty()) text += wrapped(indent, finding.look_for);
  }
  for (const auto& [id, count] : gpus_left_out)
    text += wrapped("", fmt::format("--json also lists {} for {}.", id, counted(count, "more GPU")));
  return text;
}

std::string conclusions_text(const Report& report, const TimeFormat& format) {
  const RunSeries& series = report.summary.series();

  const std::string facts = phase_line(report.phases) + facts_text(facts_of(report));
  // A job that failed is told first how it ended.
  const std::span all{report.diagnosis.findings};
  const std::size_t failures = !all.empty() && all.front().id == "job-failed" ? 1 : 0;
  const std::string findings = all.empty() && report.headline.knows_activity
                                   ? wrapped("", all_clear(report))
                                   : findings_text(all.subspan(failures), series, &report);
  return paragraphs({findings_text(all.first(failures), series, &report),
                     report.headline.parts.empty() ? "" : wrapped("", report.headline.text()),
                     faults_text(report.faults, series, report.summary.clock(), format), findings,
                     servers_text(server_facts(report)), report.capture ? capture_text(*report.capture) : "",
                     facts});
}

std::string job_text(const Report& report, const TimeFormat& format) {
  const JobFigures job = report.job.value_or(JobFigures{});
  const RunSeries& series = report.summary.series();
  const std::string ending = fmt::format("{}: {}, after {}{}", shortened(job.command, 40), ending_of(job),
                                         duration(series.span().length()),
                                         job.gpus.empty() ? "" : " on " + name_gpus(series, job.gpus));
  // The headline has said already that there are no counters.
  Notices notes{.notes = report.notices.notes};
  std::erase_if(notes.notes, [](const Note& note) { return note.id == "no-counters"; });
  std::string text =
      '\n' + paragraphs({wrapped("gpusol: ", ending), conclusions_text(report, format), notices_text(notes)});
  text.pop_back();
  return text;
}

}  // namespace gpusol
