#pragma once

#include <gmock/gmock.h>

#include "analysis/findings/diagnose.hpp"
#include "analysis/report/report.hpp"
#include "support/made_up.hpp"
#include "support/printing.hpp"

namespace gpusol {

inline std::ostream& operator<<(std::ostream& out, Severity severity) {
  return out << severity_names.at(std::to_underlying(severity));
}

inline std::ostream& operator<<(std::ostream& out, const Finding& finding) {
  out << finding.id << " (" << finding.severity << (finding.sure ? "" : ", not sure");
  for (const std::string& gpu : finding.gpus) out << ", " << gpu;
  return out << "): " << finding.summary;
}

inline std::ostream& operator<<(std::ostream& out, const Diagnosis& diagnosis) {
  if (diagnosis.findings.empty()) out << "no findings";
  for (const Finding& finding : diagnosis.findings) out << "\n    " << finding;
  for (const NotChecked& entry : diagnosis.not_checked)
    out << "\n    " << entry.id << " was not checked: " << entry.reason;
  return out;
}

}  // namespace gpusol

namespace gpusol::made_up {

inline Diagnosis judge(const Frames& frames, const Thresholds& limits = {}) {
  RunSeries series{limits};
  for (const Frame& frame : frames) series.add(frame);
  return diagnose(series);
}

/// Half a minute of one GPU.
inline Diagnosis judge_steady(const Activity& activity) { return judge(record(30, {always(activity)})); }

inline Report report_on(const Frames& frames, const ReportOptions& options = {}) {
  RunSummary summary;
  for (const Frame& frame : frames) summary.add(frame);
  return make_report(std::move(summary), {}, options);
}

inline Names ids_of(std::span<const Finding> findings) {
  Names ids;
  for (const Finding& finding : findings) ids.emplace_back(finding.id);
  return ids;
}

inline Names found_ids(const Diagnosis& diagnosis) { return ids_of(diagnosis.findings); }

inline Names unchecked_ids(const Diagnosis& diagnosis) {
  Names ids;
  for (const NotChecked& entry : diagnosis.not_checked) ids.emplace_back(entry.id);
  return ids;
}

using DiagnosisMatcher = testing::Matcher<const Diagnosis&>;

inline DiagnosisMatcher whose(const char* what, Names (*list)(const Diagnosis&),
                              const testing::Matcher<const Names&>& matcher) {
  return testing::ResultOf(what, list, matcher);
}

/// Matches these findings in this order, and no others.
inline DiagnosisMatcher finds_only(const Names& ids) {
  return whose("findings", found_ids, testing::Eq(ids));
}

inline DiagnosisMatcher finds(const char* id) { return whose("findings", found_ids, testing::Contains(id)); }

inline DiagnosisMatcher does_not_find(const char* id) {
  return whose("findings", found_ids, testing::Not(testing::Contains(id)));
}

inline DiagnosisMatcher cannot_check(const char* id) {
  return whose("unchecked rules", unchecked_ids, testing::Contains(id));
}

/// Fails the test if there is no such finding.
inline Finding finding_of(const Diagnosis& diagnosis, std::string_view id) {
  for (const Finding& finding : diagnosis.findings) {
    if (finding.id == id) return finding;
  }
  ADD_FAILURE() << id << " was not found in: " << diagnosis;
  return {};
}

/// Fails the test if there is no such figure.
inline double figure_of(std::span<const Evidence> evidence, std::string_view key) {
  for (const Evidence& entry : evidence) {
    if (entry.key == key) return *entry.value;
  }
  ADD_FAILURE() << "the evidence has no " << key;
  return NAN;
}

/// Each phase with its share of the time, such as "start-up 10%".
inline Names shares_of(const Report& report) {
  Names shares;
  for (const Phase& phase : report.phases)
    shares.push_back(fmt::format("{} {:.0f}%", phase.name, phase.share_pct));
  return shares;
}

}  // namespace gpusol::made_up
