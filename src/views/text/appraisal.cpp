#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "model/text.hpp"
#include "views/text/pages.hpp"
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

std::string not_checked_lines(const Diagnosis& diagnosis) {
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> by_reason;
  for (const auto& entry : diagnosis.not_checked) {
    auto same = std::ranges::find(by_reason, entry.reason, &decltype(by_reason)::value_type::first);
    if (same == by_reason.end()) same = by_reason.insert(same, {entry.reason, {}});
    same->second.push_back(entry.id);
  }
  std::string text = by_reason.empty() ? "" : "Not checked\n";
  for (const auto& [reason, ids] : by_reason)
    text += wrapped("  - ", fmt::format("{}: {}.", fmt::join(ids, ", "), reason));
  return text;
}

std::string paragraphs(std::initializer_list<std::string> parts) {
  std::string text;
  for (const auto& part : parts) {
    if (!part.empty()) text.append(part).append(part.ends_with("\n\n") ? "" : "\n");
  }
  return text;
}

}  // namespace

std::string findings_text(std::span<const Finding> findings, const Trace& trace, const Appraisal* appraisal) {
  std::string text;
  for (const Finding& finding : findings) {
    const std::string circumstances = circumstances_of(finding, trace, appraisal);
    const std::string indent(9, ' ');
    text += wrapped(
        fmt::format("{:<9}", severity_names.at(std::to_underlying(finding.severity))),
        circumstances.empty() ? std::string{finding.id} : fmt::format("{} ({})", finding.id, circumstances));
    text += wrapped(indent, finding.summary) + wrapped(indent + "→ ", finding.advice);
    if (appraisal != nullptr && finding.severity != Severity::Info)
      text += wrapped(indent + "Confirm: ", finding.confirm);
  }
  return text;
}

std::string appraisal_text(const Summary& summary, const Appraisal& appraisal, const TimeFormat& format) {
  const Trace& trace = summary.trace();
  const std::string verdict = verdict_of(appraisal);
  const std::string facts = phase_line(appraisal.phases) + facts_text(facts_of(appraisal));
  const std::string findings = appraisal.diagnosis.findings.empty() && !verdict.empty()
                                   ? wrapped("", all_clear(appraisal))
                                   : findings_text(appraisal.diagnosis.findings, trace, &appraisal);
  return paragraphs({verdict.empty() ? "" : wrapped("", verdict),
                     faults_text(appraisal.faults, trace, summary.clock(), format), findings,
                     servers_text(server_facts(summary, appraisal)), facts});
}

std::string not_checked_text(const Diagnosis& diagnosis) {
  return paragraphs({not_checked_lines(diagnosis)});
}

std::string job_text(const Summary& summary, const Appraisal& appraisal, const Remarks& remarks,
                     const TimeFormat& format) {
  const JobFigures job = appraisal.job.value_or(JobFigures{});
  const Trace& trace = summary.trace();
  const std::string headline = fmt::format("{}: {}, after {}{}", shortened(job.command, 40), ending_of(job),
                                           duration(trace.span().length()),
                                           job.gpus.empty() ? "" : " on " + name_gpus(trace, job.gpus));
  // The verdict has said already that there are no counters.
  Remarks notes{.notes = remarks.notes};
  std::erase_if(notes.notes, [](const Note& note) { return note.id == "no-counters"; });
  std::string text = '\n' + paragraphs({wrapped("gpusol: ", headline),
                                        appraisal_text(summary, appraisal, format), remarks_text(notes)});
  text.pop_back();
  return text;
}

}  // namespace gpusol
