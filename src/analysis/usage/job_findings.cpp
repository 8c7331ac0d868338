#include "analysis/usage/job_findings.hpp"

#include "analysis/findings/diagnose.hpp"
#include "analysis/usage/workload_name.hpp"

namespace gpusol {
namespace {

// A job that has not been seen for this long, and for three samples, has ended.
constexpr Seconds job_absence{1800};

void add_to_job_frame(Frame& part, const Frame& frame, const Workload& workload) {
  part.workloads.push_back(workload);
  for (const Gpu& gpu : frame.gpus) {
    if (!std::ranges::contains(workload.gpus, gpu.id) || std::ranges::contains(part.gpus, gpu.id, &Gpu::id))
      continue;
    std::erase_if(part.gpus.emplace_back(gpu).slices, [&](const Slice& slice) {
      return !workload.slices.empty() && !std::ranges::contains(workload.slices, slice.id);
    });
  }
  for (const Process& process : frame.processes) {
    if (process.workload == workload.id) part.processes.push_back(process);
  }
  for (const Server& server : frame.servers) {
    if (server.workload == workload.id) part.servers.push_back(server);
  }
}

}  // namespace

void JobFindings::add(const Frame& frame) {
  std::map<std::string, Frame> parts;
  for (const Workload& workload : frame.workloads) {
    // In a step that it had only in part, the figures are not its own.
    if (workload.gpus.empty() || workload.presence < 0.99) continue;
    std::string name = name_job(frame.node, workload).name;
    if (!running_.contains(name) && (followed_gpus_ >= max_followed_gpus || skipped_.contains(name))) {
      skipped_.insert(std::move(name));
      continue;
    }
    const Frame empty{.time = frame.time,
                      .clock = frame.clock,
                      .interval = frame.interval,
                      .node = frame.node,
                      .host = frame.host};
    add_to_job_frame(parts.try_emplace(std::move(name), empty).first->second, frame, workload);
  }
  for (const auto& [name, part] : parts) {
    auto job = running_.find(name);
    if (job == running_.end()) job = running_.try_emplace(name, RunSeries{limits_}).first;
    job->second.series.add(part);
    for (const Gpu& gpu : part.gpus) followed_gpus_ += job->second.gpus.insert(gpu.id).second ? 1 : 0;
  }
  if (frame.time - swept_at_ < job_absence) return;
  swept_at_ = frame.time;
  judge_until(frame.time - to_duration(std::max(job_absence, 3 * frame.interval)));
}

void JobFindings::judge_until(Time time) {
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [series, gpus] = entry.second;
    if (series.span().to >= time) return false;
    followed_gpus_ -= gpus.size();
    // Of several runs under one name, the longest speaks for all.
    if (Judged& known = judged_[entry.first]; series.span().length() > known.length) {
      auto findings = diagnose(series).findings;
      known = {series.span().length(),
               findings.empty() ? std::nullopt : std::optional{std::move(findings.front())}};
    }
    return true;
  });
}

const Finding* JobFindings::main_finding(const std::string& job) const {
  const auto found = judged_.find(job);
  if (found == judged_.end()) return nullptr;
  const auto& finding = found->second.finding;
  return finding ? &*finding : nullptr;
}

}  // namespace gpusol
