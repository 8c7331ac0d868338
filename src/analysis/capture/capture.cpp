#include "analysis/capture/capture.hpp"

#include <fmt/format.h>

#include "analysis/findings/rules.hpp"
#include "analysis/profile/wording.hpp"
#include "analysis/report/report.hpp"
#include "base/number_format.hpp"

namespace gpusol {
namespace {

using profiling::ProfileFinding;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

// The samples infer these from the counters, and a trace sees them directly.
bool trace_can_rule_out(const Finding& finding) {
  return is_one_of(finding.id, {"no-tensor-cores", "communication-bound"});
}

// These name no more than a symptom, unless the counters have proved them.
bool yields_to_better_cause(const Finding& finding) {
  return is_one_of(finding.id, {"busy-but-underused", "latency-bound"}) ||
         (!finding.sure && is_one_of(finding.id, {"underfilled", "memory-bound", "compute-bound"}));
}

bool is_traceable(const Finding& finding) {
  return trace_can_rule_out(finding) || yields_to_better_cause(finding) ||
         is_one_of(finding.id, {"input-bound", "straggler", "underfilled", "memory-bound", "compute-bound"});
}

// What holds the loader up lies outside the job, where a trace cannot see.
bool has_cause_on_host(const Finding& finding) {
  return finding.sure && is_one_of(finding.cause, {"cpu-quota", "storage", "network"});
}

Reading evidence_of(const Finding& finding, std::string_view key) {
  const auto found = std::ranges::find(finding.evidence, key, &Evidence::key);
  return found == finding.evidence.end() ? Reading{} : found->value;
}

// A guess at the cause gives way. What the host's figures proved stays, after the new sentence.
void restate_wait(Finding& finding, const std::string& sentence) {
  const auto end = finding.summary.find(". ");
  const std::string proved = finding.sure && finding.cause != "unknown" && end != std::string::npos
                                 ? finding.summary.substr(end + 1)
                                 : "";
  finding.summary = sentence + proved;
}

std::string waits_for(const Finding& finding, std::string_view clause) {
  return fmt::format("The GPU waits {} of the time{}{}.", percent(evidence_of(finding, "waited_pct")),
                     clause.empty() ? "" : " ", clause);
}

void mark_confirmed(Finding& finding) {
  finding.checked = "confirmed";
  finding.sure = true;
  finding.confirm.clear();
  finding.look_for.clear();
}

class CaptureJoin {
 public:
  CaptureJoin(Report& report, Capture& capture) : report_{&report}, capture_{&capture} {
    const auto shows_work = [](const profiling::GpuProfile& gpu) {
      return gpu.recorded.timeline && !gpu.steady.is_cold_start;
    };
    if (capture.profile && std::ranges::any_of(capture.profile->gpus, shows_work))
      profile_ = &*capture.profile;
  }

  void run() {
    auto& findings = report_->diagnosis.findings;
    sampled_ids_.assign_range(findings | std::views::transform(&Finding::id));
    std::vector<Finding> kept;
    for (Finding& finding : findings) {
      if (profile_ != nullptr && is_traceable(finding) && is_of_traced_time(finding)) check_by_trace(finding);
      if (is_one_of(finding.id, {"input-bound", "straggler"}) && finding.where.empty())
        name_by_stacks(finding);
      if (finding.checked != "overturned") {
        kept.push_back(std::move(finding));
        continue;
      }
      // The loss stays, and has a better cause.
      if (const ProfileFinding* cause = better_cause(); cause != nullptr && !is_added(kept, cause->id))
        kept.push_back(from_trace(*cause, &finding));
      capture_->overturned.push_back(std::move(finding));
    }
    if (profile_ != nullptr) add_the_rest(kept);
    findings = std::move(kept);
  }

 private:
  static bool is_added(const std::vector<Finding>& findings, std::string_view id) {
    return std::ranges::contains(findings, id, &Finding::id);
  }

  [[nodiscard]] bool is_of_traced_time(const Finding& finding) const {
    return finding.phase.empty() || std::ranges::any_of(report_->phases, [&](const Phase& phase) {
             return phase.is_main && phase.name == finding.phase;
           });
  }

  // A trace has only this job's kernels, so on a shared GPU it proves nothing about the samples.
  [[nodiscard]] bool is_on_own_gpus(const Finding& finding) const {
    return !report_->job ||
           std::ranges::find_first_of(finding.gpus, report_->job->shared_gpus) == finding.gpus.end();
  }

  [[nodiscard]] const WaitSuspect* suspect_for(const Finding& finding) const {
    const auto& suspects = capture_->stacks.suspects;
    const auto found = std::ranges::find_if(suspects, [&](const WaitSuspect& suspect) {
      return suspect.gpu.empty() || finding.gpus.empty() || std::ranges::contains(finding.gpus, suspect.gpu);
    });
    // A rank with no wait of its own waits for another's.
    if (found == suspects.end()) return suspects.empty() ? nullptr : &suspects.front();
    return &*found;
  }

  // The trace's largest finding about the kernels that the samples do not have.
  [[nodiscard]] const ProfileFinding* better_cause() const {
    const auto found = std::ranges::find_if(profile_->findings, [&](const ProfileFinding& traced) {
      return !is_one_of(traced.id, {"input-bound", "unexplained-idle"}) && traced.sure &&
             !std::ranges::contains(sampled_ids_, traced.id);
    });
    return found == profile_->findings.end() ? nullptr : &*found;
  }

  void check_by_trace(Finding& finding) {
    const auto traced = std::ranges::find(profile_->findings, finding.id, &Finding::id);
    if (traced != profile_->findings.end()) {
      confirm(finding, *traced);
      return;
    }
    const bool could_not_check = std::ranges::contains(profile_->not_checked, finding.id, &NotChecked::id) ||
                                 std::ranges::any_of(profile_->gpus, &profiling::GpuProfile::is_incomplete);
    const ProfileFinding* cause = better_cause();
    const bool is_explained = yields_to_better_cause(finding) && cause != nullptr;
    if (!is_on_own_gpus(finding) || (could_not_check && !is_explained)) return;
    if (trace_can_rule_out(finding) || is_explained) {
      finding.checked = "overturned";
      finding.sure = false;
      finding.summary += cause != nullptr ? fmt::format(" The trace shows instead: {}.", cause->title)
                                          : " The trace does not show this.";
    } else {
      // A few steps can miss what the samples measured over all of them.
      finding.checked = "not-shown";
      finding.sure = finding.sure && is_one_of(finding.id, {"memory-bound", "compute-bound"});
      finding.summary += " The traced steps do not show this.";
    }
  }

  void confirm(Finding& finding, const ProfileFinding& traced) const {
    finding.where = traced.where;
    bool is_proof = traced.sure;
    if (finding.id == "input-bound") {
      // Tracing slows the CPU, which casts doubt on a wait in the trace alone. The samples are free of that.
      is_proof =
          is_proof || (is_one_of(traced.cause, {"launch", "cpu"}) &&
                       traced.saving_pct.value_or(100) <= 2 * evidence_of(finding, "waited_pct").value_or(0));
      confirm_wait(finding, traced);
    } else {
      finding.summary += " In the trace: " + traced.summary;
      if (traced.severity != Severity::Info) finding.advice = traced.advice;
    }
    if (is_proof && is_on_own_gpus(finding)) mark_confirmed(finding);
  }

  void confirm_wait(Finding& finding, const ProfileFinding& traced) const {
    // The stacks have the very line, and see into the loader's workers.
    const WaitSuspect* suspect = suspect_for(finding);
    const bool fits = suspect != nullptr && suspect->is_clear &&
                      traced.cause == (suspect->is_loader ? "data-loader" : "cpu");
    if (fits) finding.where = suspect->place.where;
    const bool keeps_cause = has_cause_on_host(finding);
    restate_wait(finding, waits_for(finding, fits ? wait_clause(*suspect) : ""));
    // Its doubt about the cost of tracing is for a trace that stands alone.
    finding.summary +=
        " In the trace: " + traced.summary.substr(0, traced.summary.find(" Tracing Python's stacks"));
    if (keeps_cause) return;
    finding.cause = traced.cause;
    finding.title = traced.title;
    finding.advice = traced.advice;
  }

  void name_by_stacks(Finding& finding) const {
    const WaitSuspect* suspect = suspect_for(finding);
    if (suspect == nullptr) {
      if (finding.id == "input-bound" && profile_ == nullptr) name_by_cpu_trace(finding);
      return;
    }
    finding.where = suspect->place.where;
    if (finding.id == "input-bound" && suspect->is_clear && finding.checked.empty()) {
      restate_wait(finding, waits_for(finding, wait_clause(*suspect)));
      if (!has_cause_on_host(finding)) advise(finding, *suspect);
      if (is_on_own_gpus(finding)) mark_confirmed(finding);
    } else {
      finding.summary += fmt::format(" By Python's stacks, it waits {}.", wait_clause(*suspect));
    }
  }

  static void advise(Finding& finding, const WaitSuspect& suspect) {
    const std::string& place = suspect.place.brief;
    finding.cause = suspect.is_loader ? "data-loader" : "cpu";
    finding.title = suspect.is_loader ? "waits for the DataLoader" : "waits for the CPU";
    if (!suspect.is_loader) {
      finding.advice = fmt::format(
          "Make {} faster, do it less often, or move it to the GPU or to another process, so that it "
          "overlaps "
          "the GPU's work.",
          place);
    } else if (suspect.place.role == ThreadRole::LoaderWorker) {
      finding.advice = fmt::format(
          "Make {} faster, or do its work beforehand or on the GPU. If CPU cores are free, raise "
          "num_workers.",
          place);
    } else {
      finding.advice = fmt::format(
          "Set the DataLoader's num_workers, so that the next batch is prepared while the GPU computes, or "
          "make "
          "{} faster.",
          place);
    }
  }

  // Without kernels or stacks, all that is left is the place that takes about as long as the GPU waits.
  void name_by_cpu_trace(Finding& finding) const {
    const Reading waited_pct = evidence_of(finding, "waited_pct");
    if (!capture_->profile || !waited_pct) return;
    const profiling::GpuProfile& traced = capture_->profile->gpus[capture_->profile->shown];
    const auto share_pct = [&](const profiling::PlaceTime& place) { return 100 * place.ns / traced.cpu_ns; };
    auto places = traced.cpu | std::views::filter(
                                   [&](const auto& place) { return share_pct(place) >= 0.4 * *waited_pct; });
    const auto nearest = std::ranges::min_element(
        places, {}, [&](const auto& place) { return std::abs(share_pct(place) - *waited_pct); });
    if (nearest == places.end()) return;
    finding.where = nearest->where;
    finding.summary +=
        fmt::format(" The place named here is the likeliest, with {} of the traced steps' time.",
                    percent(share_pct(*nearest)));
  }

  [[nodiscard]] Finding from_trace(const ProfileFinding& traced, const Finding* replaced) const {
    Finding finding = static_cast<const Finding&>(traced);
    finding.checked = "found";
    finding.summary = "In the trace: " + finding.summary;
    if (const std::string saving = saving_text(traced); !saving.empty())
      finding.summary += fmt::format(" There, {}.", saving);
    // A trace names ranks, and not GPUs.
    const bool is_of_all = traced.gpus.size() == profile_->gpus.size() && report_->job;
    finding.gpus = is_of_all ? report_->job->gpus : std::vector<std::string>{};
    finding.span = report_->steady.span;
    // Savings overlap, so only a finding that takes another's place counts as a loss.
    if (replaced != nullptr && replaced->lost_s && replaced->judged_s && traced.saving_pct) {
      finding.lost_s = std::min(*replaced->lost_s, *replaced->judged_s * *traced.saving_pct / 100);
      finding.judged_s = replaced->judged_s;
      finding.judged = replaced->judged;
    }
    return finding;
  }

  void add_the_rest(std::vector<Finding>& findings) const {
    auto& not_checked = report_->diagnosis.not_checked;
    for (const ProfileFinding& traced : profile_->findings) {
      // A wait that the samples looked for in vain comes from the tracing.
      const bool is_artefact = is_one_of(traced.id, {"input-bound", "unexplained-idle"}) &&
                               !std::ranges::contains(not_checked, "input-bound", &NotChecked::id);
      if (is_artefact || is_added(findings, traced.id)) continue;
      Finding finding = from_trace(traced, nullptr);
      if (finding.id == "input-bound" && finding.cause == "data-loader") {
        if (const WaitSuspect* suspect = suspect_for(finding); suspect != nullptr && suspect->is_loader)
          finding.where = suspect->place.where;
      }
      const auto milder = std::ranges::find_if(
          findings, [&](const Finding& other) { return other.severity < finding.severity; });
      findings.insert(milder, std::move(finding));
    }
    std::erase_if(not_checked, [&](const NotChecked& entry) { return is_added(findings, entry.id); });
    if (std::ranges::all_of(findings,
                            [](const Finding& finding) { return finding.severity == Severity::Info; }))
      return;
    for (Finding& finding : findings) {
      if (finding.advice.starts_with(rules::nothing_to_fix))
        finding.advice.erase(0, rules::nothing_to_fix.size());
    }
  }

  Report* report_;
  Capture* capture_;
  const profiling::Profile* profile_ = nullptr;  ///< Only one that shows a GPU's steady work.
  std::vector<std::string_view> sampled_ids_;
};

}  // namespace

std::string Capture::trace_text() const {
  if (!trace) return {};
  if (trace->files.empty()) return fmt::format("There is no trace, since {}.", trace->problem);
  const std::string what = trace->steps > 0 ? counted(trace->steps, "step") : "A short span";
  const std::string whose =
      trace->files.size() > 1 ? fmt::format(" of {} processes", trace->files.size()) : "";
  std::string text = fmt::format("{}{} {} traced, which the job's pace leaves out.", what, whose,
                                 trace->steps > 1 ? "were" : "was");
  if (!trace->remark.empty()) text += ' ' + trace->remark;
  if (!trace->problem.empty()) text += fmt::format(" The trace says nothing, since {}.", trace->problem);
  return text;
}

void join_capture(Report& report, Capture capture) {
  CaptureJoin{report, capture}.run();
  report.capture = std::make_shared<const Capture>(std::move(capture));
}

}  // namespace gpusol
