#include "analysis/findings/diagnose.hpp"

#include <functional>
#include <ranges>

#include "analysis/findings/rules.hpp"
#include "analysis/phases.hpp"

namespace gpusol {
namespace {

using namespace rules;

struct LoadRule {
  std::string_view id;
  Verdict (*judge)(const Load&);
};

constexpr auto bound_rules = std::to_array<LoadRule>({{"input-bound", input_bound},
                                                      {"memory-bound", memory_bound},
                                                      {"compute-bound", compute_bound},
                                                      {"communication-bound", communication_bound},
                                                      {"underfilled", underfilled},
                                                      {"latency-bound", latency_bound},
                                                      {"busy-but-underused", busy_but_underused}});
constexpr auto side_rules = std::to_array<LoadRule>(
    {{"no-tensor-cores", no_tensor_cores}, {"throttled", throttled}, {"memory-near-full", memory_near_full}});

struct ServerRule {
  std::string_view id;
  Verdict (*judge)(const Serving&);
};

constexpr auto server_rules = std::to_array<ServerRule>({{"kv-cache-bound", kv_cache_bound},
                                                         {"batch-limited", batch_limited},
                                                         {"underloaded-server", underloaded_server}});

// Empty when there are enough. Samples that are far apart are only moments, so it takes more of them.
std::string too_few_samples(const GpuTally& tally, const Thresholds& limits) {
  if (tally.signals[signal::Busy].empty() && !tally.empty()) return "busy time was not read";
  if (tally.covered.count() < 0.9 * limits.steady_s)
    return fmt::format("it needs {} of steady work", duration(Seconds{limits.steady_s}));
  constexpr std::uint64_t least_slow_samples = 12;
  const bool is_slow = tally.sample_length() > Seconds{2.5};
  return is_slow && tally.samples < least_slow_samples
             ? fmt::format("it needs {} samples at this slow interval", least_slow_samples)
             : "";
}

int rank_of(const Finding& finding) {
  if (finding.id == "straggler") return 0;
  if (finding.id == "hung" || finding.severity == Severity::Critical) return 1;
  // A server's load explains what its GPUs show.
  if (std::ranges::contains(server_rules, finding.id, &ServerRule::id)) return 2;
  if (finding.severity == Severity::Warning) return 3;
  return std::ranges::contains(bound_rules, finding.id, &LoadRule::id) ? 4 : 5;
}

std::string_view with_amds_tools(std::string_view command) {
  if (command.starts_with("nsys")) return "rocprofv3 --sys-trace -- CMD";
  if (command.starts_with("ncu")) return "rocprof-compute profile --name job -- CMD";
  if (command.starts_with("nvidia-smi -q")) return "amd-smi metric --clock --temperature --power";
  return command.starts_with("nvidia-smi") ? "amd-smi process" : command;
}

class Examiner {
 public:
  Examiner(const Trace& trace, bool only_ongoing) : course_{trace, only_ongoing}, gpus_{trace.subjects()} {}

  [[nodiscard]] const std::vector<const GpuTrace*>& gpus() const { return gpus_; }

  void check_peers(std::span<const Span> steady) {
    has_peers_ = std::ranges::count_if(steady, std::not_fn(&Span::empty)) > 1;
    for (auto& finding : stragglers(course_.trace, gpus_, steady, in_straggling_job_))
      keep("straggler", std::move(finding), nullptr);
  }

  void check_course(const GpuTrace& gpu) {
    const Verdict hang = hung(course_, gpu);
    if (hang && *hang) hung_s_[&gpu] = (*hang)->lost_s.value_or(0);
    keep("hung", hang, &gpu);
    keep("idle-allocated", idle_allocated(course_, gpu), &gpu);
    // PyTorch's own count tells a leak from its allocator's cache, which the driver's cannot.
    if (std::ranges::none_of(course_.trace.paces(), counts_tensors))
      keep("memory-leak", gpu_memory_leak(course_, gpu), &gpu);
  }

  void check_load(const GpuTrace& gpu, const GpuTally& tally, std::size_t gaps, const std::string& phase) {
    const Load load{gpu, tally, gaps, course_.trace.limits(), has_peers_};
    const std::string shortage = too_few_samples(tally, load.limits);
    // A hang or a straggler has explained these figures already.
    bool is_explained = in_straggling_job_.contains(&gpu) || hung_s_[&gpu] > 0.2 * tally.covered.count();
    const auto apply = [&](const LoadRule& rule, bool wanted) {
      Verdict verdict = shortage.empty() ? rule.judge(load) : cannot_tell(shortage);
      const bool holds = verdict && *verdict;
      if (holds) {
        (*verdict)->span = tally.span;
        (*verdict)->phase = phase;
      }
      if (!holds || wanted) keep(rule.id, std::move(verdict), &gpu);
      return holds;
    };
    for (const auto& rule : bound_rules) is_explained = apply(rule, !is_explained) || is_explained;
    for (const auto& rule : side_rules) apply(rule, true);
  }

  void check_pauses(const GpuTrace& gpu, const GpuTally& pauses, std::size_t count, Seconds work,
                    std::string_view mark) {
    if (!gpu.runs_server && !in_straggling_job_.contains(&gpu))
      keep("recurring-pauses", recurring_pauses(pauses, count, work, mark, course_.trace.limits()), &gpu);
  }

  Diagnosis finish() && {
    const Trace& trace = course_.trace;
    const auto is_current = [&](const Span& span) {
      return !course_.only_ongoing || trace.span().to - span.to < std::chrono::minutes{1};
    };
    for (const UseTrace* use : trace.uses()) {
      if (is_current(use->tally.span)) keep("memory-leak", host_memory_leak(course_, *use), nullptr);
    }
    for (const auto& entry : trace.paces() | std::views::filter(counts_tensors)) {
      auto own = gpus_;
      std::erase_if(own, [&](const GpuTrace* gpu) { return gpu->node != entry.first.first; });
      keep("memory-leak", tensor_leak(course_, entry.second, own), nullptr);
    }
    for (const ServerTrace* server : trace.servers(course_.only_ongoing)) check_server(*server);
    if (gpus_.empty()) {
      for (const auto id : finding_ids) {
        if (id != "memory-leak" && !std::ranges::contains(server_rules, id, &ServerRule::id))
          keep(id, cannot_tell("no GPU was read"), nullptr);
      }
    }
    std::ranges::stable_sort(result_.findings, {}, [](const Finding& finding) {
      return std::pair{rank_of(finding), -finding.lost_s.value_or(0)};
    });
    return std::move(result_);
  }

 private:
  static bool counts_tensors(const std::pair<const Trace::Key, PaceTrace>& entry) {
    return !entry.second.tally.signals[signal::TorchAllocated].empty();
  }

  [[nodiscard]] bool is_amds(const std::string& id) const {
    const GpuTrace* gpu = course_.trace.find(id);
    return gpu != nullptr && gpu->is_amd;
  }

  void check_server(const ServerTrace& server) {
    const Thresholds& limits = course_.trace.limits();
    const ServerLoad load = course_.only_ongoing ? server.recent() : server.whole;
    const ServerCeiling ceiling = ceiling_of(server, load, limits);
    const bool is_too_short = load.all.covered.count() < 0.9 * limits.steady_s;
    for (const auto& rule : server_rules) {
      Verdict verdict = is_too_short ? cannot_tell(fmt::format("it needs {} of the server's metrics",
                                                               duration(Seconds{limits.steady_s})))
                                     : rule.judge({server.server, load, ceiling, limits});
      std::optional<Finding> none;
      std::optional<Finding>& found = verdict ? *verdict : none;
      const bool holds = found.has_value();
      if (found) {
        found->span = load.all.span;
        found->gpus = server.server.gpus;
        found->server = server.server.id;
      }
      keep(rule.id, std::move(verdict), nullptr);
      if (holds) return;
    }
  }

  void keep(std::string_view id, Verdict verdict, const GpuTrace* gpu) {
    if (std::ranges::contains(course_.trace.limits().silenced, id)) return;
    if (!verdict) {
      auto& list = result_.not_checked;
      auto same = std::ranges::find_if(
          list, [&](const NotChecked& other) { return other.id == id && other.reason == verdict.error(); });
      if (same == list.end()) same = list.insert(same, {id, verdict.error()});
      if (gpu != nullptr && (same->gpus.empty() || same->gpus.back() != gpu->id))
        same->gpus.push_back(gpu->id);
    } else if (*verdict) {
      Finding& finding = **verdict;
      if (gpu != nullptr) finding.gpus = {gpu->id};
      if (!finding.gpus.empty() && is_amds(finding.gpus.front()))
        finding.confirm = with_amds_tools(finding.confirm);
      // The counters of a shared GPU count the other job's work too.
      if (gpu != nullptr && gpu->with_others > Seconds::zero()) finding.sure = false;
      merge(std::move(finding));
    }
  }

  // GPUs with the same finding share one entry, which has the costliest one's words and evidence.
  void merge(Finding finding) {
    const auto same = std::ranges::find_if(result_.findings, [&](const Finding& other) {
      return std::tie(other.id, other.cause, other.severity, other.sure, other.phase, other.server) ==
                 std::tie(finding.id, finding.cause, finding.severity, finding.sure, finding.phase,
                          finding.server) &&
             finding.cause != "host";
    });
    const auto place = static_cast<std::size_t>(same - result_.findings.begin());
    const double lost_s = finding.lost_s.value_or(0);
    if (same == result_.findings.end()) {
      result_.findings.push_back(std::move(finding));
      highest_loss_s_.push_back(lost_s);
      return;
    }
    same->gpus.append_range(finding.gpus);
    same->span.add(finding.span);
    same->lost_s = same->lost_s + finding.lost_s;
    if (lost_s <= highest_loss_s_[place]) return;
    highest_loss_s_[place] = lost_s;
    same->summary = std::move(finding.summary);
    same->advice = std::move(finding.advice);
    same->evidence = std::move(finding.evidence);
  }

  Course course_;
  std::vector<const GpuTrace*> gpus_;
  bool has_peers_ = false;
  std::set<const GpuTrace*> in_straggling_job_;
  std::map<const GpuTrace*, double> hung_s_;
  Diagnosis result_;
  std::vector<double> highest_loss_s_;  ///< For each finding.
};

void check_phases(Examiner& examiner, const Trace& trace, const GpuTrace& gpu, const WorkPhases& phases) {
  const Stages main = stages_of(gpu, phases.main, trace.limits());
  const GpuTally& work = main[Stage::Steady].tally;
  if (work.empty()) return;
  examiner.check_pauses(gpu, main[Stage::Pause].tally, main[Stage::Pause].count, work.covered, "");
  examiner.check_load(gpu, work, main.gaps, phases.main);
  for (const auto& phase : trace.marks().phases()) {
    if (phase.name == phases.main) continue;
    const Stages stages = stages_of(gpu, phase.name, trace.limits());
    const GpuTally all = all_of(stages);
    const bool mostly_idle = all.mean(signal::Busy).value_or(100) < work.mean(signal::Busy).value_or(0) / 2;
    if (phase.count > 1 && (mostly_idle || is_side_phase(phase.name))) {
      // The time before the first mark is start-up, and does not recur.
      if (!phase.name.empty() || phase.count > 2)
        examiner.check_pauses(gpu, all, phase.count, work.covered, phase.name);
    } else if (std::ranges::contains(phases.others, phase.name) && !stages[Stage::Steady].tally.empty()) {
      examiner.check_load(gpu, stages[Stage::Steady].tally, stages.gaps, phase.name);
    }
  }
}

}  // namespace

Diagnosis diagnose(const Trace& trace) {
  Examiner examiner{trace, false};
  const WorkPhases phases = work_phases(trace, examiner.gpus());
  std::vector<Span> steady;
  for (const GpuTrace* gpu : examiner.gpus())
    steady.push_back(stages_of(*gpu, phases.main, trace.limits())[Stage::Steady].tally.span);
  examiner.check_peers(steady);
  for (const GpuTrace* gpu : examiner.gpus()) {
    examiner.check_course(*gpu);
    check_phases(examiner, trace, *gpu, phases);
  }
  return std::move(examiner).finish();
}

std::vector<Finding> diagnose_recent(const Trace& trace) {
  Examiner examiner{trace, true};
  std::vector<Moments> recent;
  std::vector<Span> steady;
  for (const GpuTrace* gpu : examiner.gpus()) {
    Moments& sum = recent.emplace_back();
    for (const Moments& moments : gpu->recent) {
      sum.tally.add(moments.tally);
      sum.gaps += moments.gaps;
    }
    const bool is_current =
        !sum.tally.empty() && trace.span().to - sum.tally.span.to <
                                  std::max<Seconds>(std::chrono::minutes{1}, 3 * sum.tally.sample_length());
    const bool worked =
        is_current && sum.tally.signals[signal::Busy].max().value_or(0) >= trace.limits().gap_busy_pct;
    steady.push_back(worked ? sum.tally.span : Span{});
  }
  examiner.check_peers(steady);
  for (const auto [gpu, moments, span] : std::views::zip(examiner.gpus(), recent, steady)) {
    examiner.check_course(*gpu);
    if (!span.empty()) examiner.check_load(*gpu, moments.tally, moments.gaps, "");
  }
  return std::move(examiner).finish().findings;
}

}  // namespace gpusol
