#include "commands/common/running_job_stacks.hpp"

#include "analysis/capture/capture.hpp"

namespace gpusol {

RunningJobStacks::RunningJobStacks(const SourceOptions& source) {
  constexpr std::chrono::seconds longest{30};
  if (!source.live.job_pid) return;
  watch_.emplace(*source.live.job_pid, longest, source.live.roots.procfs);
  ends_at_ = steady_now() + longest;
}

void RunningJobStacks::follow(const Frame& frame, const RunSeries& series) {
  std::vector<std::string> gpus;
  for (const GpuSeries* gpu : series.subjects()) gpus.push_back(gpu->id);
  activity_.add(frame, gpus);
  if (steady_now() >= ends_at_) end_watch();
}

void RunningJobStacks::end_watch() {
  if (watch_) summary_ = watch_->finish(activity_);
  watch_.reset();
}

void RunningJobStacks::add_to(Report& report) {
  end_watch();
  const bool has_waits = std::ranges::any_of(report.diagnosis.findings, [](const Finding& finding) {
    return finding.id == "input-bound" || finding.id == "straggler";
  });
  if (summary_ && (has_waits || summary_->problem.empty()))
    join_capture(report, {.stacks = std::move(*summary_)});
}

}  // namespace gpusol
