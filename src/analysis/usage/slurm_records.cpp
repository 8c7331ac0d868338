#include "analysis/usage/slurm_records.hpp"

#include <fmt/format.h>

#include <ranges>

#include "analysis/usage/hour_words.hpp"
#include "analysis/usage/ledger.hpp"
#include "base/number_format.hpp"
#include "model/node_name.hpp"

namespace gpusol {
namespace {

// An epilog and a late scrape can show a job after its end. No two time zones are as near as this.
constexpr std::chrono::minutes slurm_clock_tolerance{14};

Seconds distance_from_run(const SlurmJob& job, Time time) {
  return std::max<Seconds>({Seconds{}, job.start.value_or(time) - time, time - job.end.value_or(time)});
}

}  // namespace

SlurmRecords::SlurmRecords(std::vector<SlurmJob> jobs) : jobs_{std::move(jobs)}, is_given_{true} {
  // Files that were put together have some jobs twice, and the later row knows more.
  std::ranges::reverse(jobs_);
  const auto run_of = [](const SlurmJob& job) { return std::tie(job.start, job.id); };
  std::ranges::stable_sort(jobs_, std::greater{}, run_of);
  const auto repeats = std::ranges::unique(jobs_, {}, run_of);
  jobs_.erase(repeats.begin(), repeats.end());
  was_seen_.resize(jobs_.size());
  for (std::size_t at = 0; at < jobs_.size(); ++at) {
    const SlurmJob& job = jobs_[at];
    by_id_.emplace("slurm/" + job.id, at);
    if (job.shown_id != job.id) by_id_.emplace("slurm/" + job.shown_id, at);
    // Without an end, only its state tells that a job still runs.
    if (!job.start || (!job.end && job.state != "running")) continue;
    for (const std::string& node : job.nodes) by_node_[plain_node_name(node)].waiting.push_back(at);
  }
}

const SlurmJob* SlurmRecords::find(const Workload& workload, Time time) const {
  const SlurmJob* nearest = nullptr;
  for (auto [entry, end] = by_id_.equal_range(workload.id); entry != end; ++entry) {
    const SlurmJob& job = jobs_[entry->second];
    if (nearest == nullptr || distance_from_run(job, time) < distance_from_run(*nearest, time))
      nearest = &job;
  }
  return nearest;
}

std::vector<SlurmRecords::Shortfall> SlurmRecords::shortfalls_in(const Frame& frame) {
  const Time middle = frame.time - to_duration(frame.interval / 2);
  std::vector<std::pair<const SlurmJob*, std::size_t>> shown;
  for (const Workload& workload : frame.workloads) {
    const SlurmJob* job = find(workload, middle);
    if (job == nullptr && workload.scheduler == "slurm") unrecorded_.insert(workload.id);
    if (job == nullptr) continue;
    shown.emplace_back(job, workload.gpus.size());
    was_seen_[job - jobs_.data()] = true;
    if (frame.clock == Clock::Utc && distance_from_run(*job, middle) > slurm_clock_tolerance + frame.interval)
      mistimed_job_ = job->shown_id;
  }
  const auto node = by_node_.find(plain_node_name(frame.node));
  if (node == by_node_.end() || frame.clock != Clock::Utc || !mistimed_job_.empty()) return {};
  auto& [waiting, running] = node->second;
  for (; !waiting.empty() && jobs_[waiting.back()].start <= middle; waiting.pop_back())
    running.push_back(waiting.back());
  std::erase_if(running, [&](std::size_t at) { return jobs_[at].end.value_or(Time::max()) <= middle; });
  std::vector<Shortfall> shortfalls;
  for (const std::size_t at : running) {
    const auto own =
        std::ranges::find_if(shown, [&](const auto& entry) { return entry.first == &jobs_[at]; });
    const std::size_t held = own != shown.end() ? own->second : 0;
    if (const std::size_t due = jobs_[at].gpus / jobs_[at].nodes.size(); held < due)
      shortfalls.emplace_back(at, due - held);
  }
  return shortfalls;
}

void SlurmRecords::give_gpus(Frame& frame, const Shortfall& shortfall, std::vector<const Gpu*>& unheld) {
  const SlurmJob& job = jobs_[shortfall.job];
  auto workload = std::ranges::find_if(frame.workloads, [&](const Workload& own) {
    return own.id == "slurm/" + job.id || own.id == "slurm/" + job.shown_id;
  });
  if (workload == frame.workloads.end()) {
    workload = frame.workloads.insert(
        workload, {.id = "slurm/" + job.id, .scheduler = "slurm", .label = unheld.back()->label});
  }
  was_seen_[shortfall.job] = true;
  for (std::size_t given = 0; given < shortfall.gpus && !unheld.empty(); ++given, unheld.pop_back())
    workload->gpus.push_back(unheld.back()->id);
}

// Slurm's records say how many GPUs a job had on a node, but not which.
void SlurmRecords::add_holders(Frame& frame) {
  if (!is_given_) return;
  const auto shortfalls = shortfalls_in(frame);
  if (shortfalls.empty()) return;
  std::vector<const Gpu*> unheld;
  for (const Gpu& gpu : frame.gpus) {
    const auto holder = std::ranges::find_if(frame.workloads, [&](const Workload& workload) {
      return std::ranges::contains(workload.gpus, gpu.id);
    });
    // Slurm may count slices, and a process that no scheduler is known for may be the job's.
    if (!gpu.slices.empty() || (holder != frame.workloads.end() && holder->scheduler != "slurm")) return;
    if (holder == frame.workloads.end()) unheld.push_back(&gpu);
  }
  const std::size_t in_use =
      std::ranges::stable_partition(unheld, [](const Gpu* gpu) { return !shows_use(gpu->readings); }).size();
  if (in_use > (shortfalls.size() == 1 ? shortfalls.front().gpus : 0)) {
    has_ambiguous_work_ = true;
    for (const Shortfall& shortfall : shortfalls) was_seen_[shortfall.job] = true;
    return;
  }
  for (const Shortfall& shortfall : shortfalls) {
    if (!unheld.empty()) give_gpus(frame, shortfall, unheld);
  }
}

void SlurmRecords::add_caveats(const Span& span, std::vector<Note>& caveats) const {
  if (!mistimed_job_.empty()) {
    caveats.emplace_back(
        "sacct-times",
        fmt::format("Slurm's record of job {} has other times than its samples, so hours may have "
                    "gone to the wrong job. Check --timezone.",
                    mistimed_job_));
  }
  if (has_ambiguous_work_) {
    caveats.emplace_back(
        "sacct-shared-node",
        "Some work on nodes with several jobs has no owner, since Slurm's accounting does not say "
        "which GPU is whose. The agent knows that, and so does dcgm-exporter with its job mapping.");
  }
  if (!unrecorded_.empty()) {
    caveats.emplace_back(
        "sacct-lacks-jobs",
        fmt::format("Slurm's records lack {} of the samples, such as {}. Give sacct --allusers, an "
                    "earlier --starttime, and the column JobIDRaw.",
                    counted(unrecorded_.size(), "job"), std::ranges::min(unrecorded_)));
  }
  std::size_t count = 0;
  double hours = 0;
  for (std::size_t at = 0; at < jobs_.size(); ++at) {
    const SlurmJob& job = jobs_[at];
    const Span run = Span{job.start.value_or(Time::max()), job.end.value_or(Time::max())}.within(span);
    if (was_seen_[at] || job.gpus == 0 || run.length() <= Seconds::zero()) continue;
    ++count;
    hours += static_cast<double>(job.gpus) * run.length().count() / 3600;
  }
  if (count == 0) return;
  caveats.emplace_back(
      "sacct-unseen",
      fmt::format("Slurm's records have {} more, of {} that no sample shows. They are left out.",
                  gpu_hour_words(hours), counted(count, "job")));
}

}  // namespace gpusol
