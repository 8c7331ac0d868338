#include "analysis/findings/diagnose.hpp"

#include <functional>
#include <ranges>

#include "analysis/findings/confirmation.hpp"
#include "analysis/findings/finding_kinds.hpp"
#include "analysis/findings/merge.hpp"
#include "analysis/findings/server_advice.hpp"
#include "analysis/series/phases.hpp"

namespace gpusol {
namespace {

using namespace rules;

// Empty when there are enough. Samples that are far apart are only moments, so it takes more of them.
std::string too_few_samples(const GpuStats& stats, const Thresholds& limits) {
  if (stats.signals.at(activity_signal(stats)).empty() && !stats.empty())
    return "neither busy time nor a counter was read";
  if (stats.covered.count() < 0.9 * limits.steady_s)
    return fmt::format("it needs {} of steady work", duration(Seconds{limits.steady_s}));
  constexpr std::uint64_t min_slow_samples = 12;
  const bool is_slow = stats.sample_length() > Seconds{2.5};
  return is_slow && stats.samples < min_slow_samples
             ? fmt::format("it needs {} samples at this slow interval", min_slow_samples)
             : "";
}

int rank_of(const Finding& finding) {
  const FindingKind& kind = *std::ranges::find(finding_kinds(), finding.id, &FindingKind::id);
  if (finding.id == "job-failed") return -1;
  // A slight straggler takes its place by what it costs.
  if (kind.peers != nullptr && finding.lost_s.value_or(0) >= 0.15 * finding.judged_s.value_or(0)) return 0;
  if (finding.id == "hung" || finding.severity == Severity::Critical) return 1;
  // A server's load explains what its GPUs show.
  if (kind.server != nullptr) return 2;
  if (finding.severity == Severity::Warning) return 3;
  return kind.bottleneck != nullptr || kind.peers != nullptr || finding.id == "input-bound" ? 4 : 5;
}

// The share of the GPU's time that the finding is about.
double share_in(const Finding& finding, const GpuSeries& gpu) {
  return finding.judged_s.value_or(0) / std::max(gpu.downsampled.span().length().count(), 1e-3);
}

class RuleRunner {
 public:
  RuleRunner(const RunSeries& series, bool only_ongoing)
      : run_{series, only_ongoing}, gpus_{series.subjects()} {}

  [[nodiscard]] const std::vector<const GpuSeries*>& gpus() const { return gpus_; }

  void check_peers(std::span<const Span> steady) {
    has_peers_ = std::ranges::count_if(steady, std::not_fn(&Span::empty)) > 1;
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.peers == nullptr) continue;
      for (Finding& finding : kind.peers(run_.series, gpus_, steady, in_straggling_job_))
        keep(kind, std::move(finding), nullptr);
    }
  }

  void check_whole_run(const GpuSeries& gpu) {
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.gpu == nullptr) continue;
      Verdict verdict = kind.gpu(run_, gpu);
      if (kind.gpu == hung && verdict && *verdict) hung_s_[&gpu] = (*verdict)->lost_s.value_or(0);
      keep(kind, std::move(verdict), &gpu);
    }
  }

  void check_load(const GpuSeries& gpu, const GpuStats& stats, std::size_t gaps, const std::string& phase) {
    const ExplainedByStraggler explained = in_straggling_job_[&gpu];
    const LoadInput load{
        gpu, stats, gaps, run_.series.limits(), has_peers_, explained.idleness, run_.only_ongoing};
    const std::string shortage = too_few_samples(stats, load.limits);
    // A hang or a straggler has explained these figures already.
    bool is_explained = explained.kernels || hung_s_[&gpu] > 0.2 * stats.covered.count();
    const auto apply = [&](const FindingKind& kind, Verdict (*rule)(const LoadInput&), bool wanted) {
      Verdict verdict = shortage.empty() ? rule(load) : cannot_tell(shortage);
      const bool holds = verdict && *verdict;
      if (holds) {
        Finding& finding = **verdict;
        finding.span = stats.span;
        finding.phase = phase;
        if (!finding.judged_s) {
          finding.judged_s = stats.covered.count();
          finding.judged = phase.empty() ? "the steady state" : "that phase";
        }
        // Beside long waits, efficient kernels are not what limits the job.
        if (rule == kind.bottleneck && finding.severity == Severity::Info && load.waits_in_gaps() &&
            !gpu.runs_server)
          wanted = false;
      }
      if (!holds || wanted) keep(kind, std::move(verdict), &gpu);
      return holds;
    };
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.bottleneck != nullptr)
        is_explained = apply(kind, kind.bottleneck, !is_explained) || is_explained;
      if (kind.load != nullptr) apply(kind, kind.load, true);
    }
  }

  void check_pauses(const GpuSeries& gpu, const PauseInput& input) {
    if (gpu.runs_server || in_straggling_job_[&gpu].idleness) return;
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.pauses != nullptr) keep(kind, kind.pauses(input), &gpu);
    }
  }

  Diagnosis finish() && {
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.workloads == nullptr) continue;
      for (Verdict& verdict : kind.workloads(run_, gpus_)) keep(kind, std::move(verdict), nullptr);
    }
    for (const ServerSeries* server : run_.series.servers(run_.only_ongoing)) check_server(*server);
    for (const FindingKind& kind : finding_kinds()) {
      if (gpus_.empty() && kind.workloads == nullptr && kind.server == nullptr)
        keep(kind, cannot_tell("no GPU was read"), nullptr);
    }
    for (Finding& finding : result_.findings) {
      if (finding.advice.starts_with(nothing_to_fix) && !supports_all_clear(finding))
        finding.advice.erase(0, nothing_to_fix.size());
    }
    advise_servers(run_.series, result_.findings);
    result_.findings = merge_findings(result_.findings);
    for (Finding& finding : result_.findings) add_confirmation(finding, run_.series);
    std::ranges::stable_sort(result_.findings, {}, [](const Finding& finding) {
      return std::pair{rank_of(finding), -finding.lost_s.value_or(0)};
    });
    return std::move(result_);
  }

 private:
  // It needs a job that did not fail, on a sound GPU of its own that spent most of the run in the steady
  // state and has no warning.
  [[nodiscard]] bool supports_all_clear(const Finding& finding) const {
    const std::string& id = finding.gpus.front();
    const GpuSeries& gpu = *run_.series.find(id);
    const auto warns = [&](const Finding& other) {
      return other.severity != Severity::Info &&
             (other.id == "job-failed" || std::ranges::contains(other.gpus, id));
    };
    return finding.sure && std::ranges::none_of(result_.findings, warns) &&
           (run_.only_ongoing || (share_in(finding, gpu) >= 0.5 &&
                                  !std::ranges::contains(run_.series.health().all(), gpu.card, &Fault::gpu)));
  }

  void check_server(const ServerSeries& server) {
    const Thresholds& limits = run_.series.limits();
    const ServerLoad load = run_.only_ongoing ? server.recent() : server.whole;
    const ServerCeiling ceiling = ceiling_of(server, load, limits);
    const bool is_too_short = load.all.covered.count() < 0.9 * limits.steady_s;
    for (const FindingKind& kind : finding_kinds()) {
      if (kind.server == nullptr) continue;
      Verdict verdict = is_too_short ? cannot_tell(fmt::format("it needs {} of the server's metrics",
                                                               duration(Seconds{limits.steady_s})))
                                     : kind.server({server.server, load, ceiling, limits});
      std::optional<Finding> none;
      std::optional<Finding>& found = verdict ? *verdict : none;
      const bool holds = found.has_value();
      if (found) {
        found->span = load.all.span;
        found->gpus = server.server.gpus;
        found->server = server.server.id;
      }
      keep(kind, std::move(verdict), nullptr);
      if (holds) return;
    }
  }

  void keep(const FindingKind& kind, Verdict verdict, const GpuSeries* gpu) {
    const std::string_view id = kind.id;
    if (std::ranges::contains(run_.series.limits().silenced, id)) return;
    if (!verdict) {
      auto& list = result_.not_checked;
      auto same = std::ranges::find_if(
          list, [&](const NotChecked& other) { return other.id == id && other.reason == verdict.error(); });
      if (same == list.end()) same = list.insert(same, {id, verdict.error()});
      if (gpu != nullptr && (same->gpus.empty() || same->gpus.back() != gpu->id))
        same->gpus.push_back(gpu->id);
    } else if (*verdict) {
      Finding& finding = **verdict;
      finding.id = id;
      finding.title = kind.title_for(finding.cause);
      if (gpu != nullptr) finding.gpus = {gpu->id};
      // The counters of a shared GPU count the other job's work too.
      if (kind.peers != nullptr) gpu = run_.series.find(finding.gpus.front());
      if (gpu != nullptr && run_.series.may_be_of_others(*gpu)) finding.sure = false;
      result_.findings.push_back(std::move(finding));
    }
  }

  RunInput run_;
  std::vector<const GpuSeries*> gpus_;
  bool has_peers_ = false;
  StragglingJobs in_straggling_job_;
  std::map<const GpuSeries*, double> hung_s_;
  Diagnosis result_;
};

// A job can be so starved that every sample is a gap. Its GPU still runs a little in most of them.
bool only_trickles(const GpuSeries& gpu, const Stages& stages) {
  GpuStats rest = stages[Stage::Idle].stats;
  rest.add(stages[Stage::End].stats);
  const bool is_in_use =
      gpu.with_job > Seconds::zero() || rest.signals[signal::MemoryUsed].max().value_or(0) > gibibyte;
  return is_in_use && rest.covered >= std::chrono::seconds{5} && rest.mean(signal::Busy).value_or(0) >= 1;
}

void check_phases(RuleRunner& runner, const RunSeries& series, const GpuSeries& gpu,
                  const WorkPhases& phases) {
  const Stages main = stages_of(gpu, phases.main, series.limits());
  const GpuStats& work = main[Stage::Steady].stats;
  const Thresholds& limits = series.limits();
  if (work.covered.count() < limits.steady_s && only_trickles(gpu, main)) {
    runner.check_load(gpu, all_of(main), 0, phases.main);
    return;
  }
  if (work.empty()) return;
  runner.check_pauses(gpu, {main[Stage::Pause].stats, main[Stage::Pause].count, work.covered, "", limits});
  // Without a job that is followed, these are the times between different jobs.
  if (gpu.with_job > Seconds::zero())
    runner.check_pauses(gpu, {main.restarts.stats, main.restarts.count, work.covered, "", limits, true});
  runner.check_load(gpu, work, main.gaps, phases.main);
  for (const auto& phase : series.marks().phases()) {
    if (phase.name == phases.main) continue;
    const Stages stages = stages_of(gpu, phase.name, series.limits());
    const GpuStats all = all_of(stages);
    const bool mostly_idle = all.mean(signal::Busy).value_or(100) < work.mean(signal::Busy).value_or(0) / 2;
    if (phase.count > 1 && (mostly_idle || is_side_phase(phase.name))) {
      // The time before the first mark is start-up, and does not recur.
      if (!phase.name.empty() || phase.count > 2)
        runner.check_pauses(gpu, {all, phase.count, work.covered, phase.name, limits});
    } else if (std::ranges::contains(phases.others, phase.name) && !stages[Stage::Steady].stats.empty()) {
      runner.check_load(gpu, stages[Stage::Steady].stats, stages.gaps, phase.name);
    }
  }
}

// Empty unless the GPU's present job is past its start-up. Light work just after a start is taken for
// loading.
GpuStats current_work(const Stages& stages, const RunSeries& series) {
  const GpuStats& work = stages[Stage::Steady].stats;
  const bool is_current =
      !work.empty() &&
      series.span().to - work.span.to < std::max<Seconds>(std::chrono::minutes{1}, 3 * work.sample_length());
  const bool may_load = !stages[Stage::StartUp].stats.empty() && work.covered < std::chrono::seconds{30} &&
                        work.mean(signal::Busy).value_or(100) < series.limits().working_busy_pct;
  return is_current && !may_load ? work : GpuStats{};
}

}  // namespace

Diagnosis diagnose(const RunSeries& series) {
  RuleRunner runner{series, false};
  const WorkPhases phases = work_phases(series, runner.gpus());
  std::vector<Span> steady;
  for (const GpuSeries* gpu : runner.gpus())
    steady.push_back(stages_of(*gpu, phases.main, series.limits())[Stage::Steady].stats.span);
  runner.check_peers(steady);
  for (const GpuSeries* gpu : runner.gpus()) {
    runner.check_whole_run(*gpu);
    check_phases(runner, series, *gpu, phases);
  }
  return std::move(runner).finish();
}

std::vector<Finding> diagnose_recent(const RunSeries& series) {
  RuleRunner runner{series, true};
  std::vector<GpuStats> recent;
  std::vector<std::size_t> gap_counts;
  std::vector<Span> steady;
  for (const GpuSeries* gpu : runner.gpus()) {
    const Stages stages = recent_stages_of(*gpu, series.limits());
    steady.push_back(recent.emplace_back(current_work(stages, series)).span);
    gap_counts.push_back(stages.gaps);
  }
  runner.check_peers(steady);
  for (const auto [gpu, work, gaps] : std::views::zip(runner.gpus(), recent, gap_counts)) {
    runner.check_whole_run(*gpu);
    if (!work.empty()) runner.check_load(*gpu, work, gaps, "");
  }
  return std::move(runner).finish().findings;
}

}  // namespace gpusol
