#include "analysis/report/owners.hpp"

#include <fmt/format.h>

#include <ranges>

#include "analysis/usage/workload_name.hpp"

namespace gpusol {
namespace {

std::vector<Span> spans_on_gpu(const Finding& finding, const GpuSeries* gpu) {
  std::vector<Span> spans;
  if (gpu != nullptr && finding.id == "idle-allocated") spans = gpu->idle_held.all();
  if (gpu != nullptr && finding.id == "hung") spans = gpu->hung.all();
  std::erase_if(spans,
                [&](const Span& span) { return span.within(finding.span).length() <= Seconds::zero(); });
  if (spans.empty() && !finding.span.empty()) spans.push_back(finding.span);
  return spans;
}

// A sample can have the jobs on both sides of a change, so a slight overlap is none.
Seconds time_shared(const Span& held, std::span<const Span> spans) {
  Seconds total{};
  for (const Span& span : spans) {
    const Seconds shared = span.within(held).length();
    if (shared > std::min(span.length(), held.length()) / 4) total += shared;
  }
  return total;
}

}  // namespace

std::string JobOwner::text() const {
  std::string words = job.empty() ? workload : job;
  if (!title.empty()) words += fmt::format(" ({})", title);
  return user.empty() ? words : fmt::format("{}, {}", user, words);
}

JobOwner owner_of(const std::string& node, const Workload& workload) {
  return {.job = name_job(node, workload).name,
          .workload = name_workload(node, workload).name,
          .user = workload.user,
          .name_space = workload.name_space,
          .title = workload.scheduler == "kubernetes" ? "" : workload.name};
}

std::string owners_text(std::span<const JobOwner> owners) {
  if (owners.size() < 2) return owners.empty() ? "" : owners.front().text();
  const std::string two = fmt::format("{}; {}", owners[0].text(), owners[1].text());
  return owners.size() == 2 ? two : fmt::format("{}; and {}", two, counted(owners.size() - 2, "more job"));
}

bool holds_device(const Workload& workload, std::string_view id) {
  if (std::ranges::contains(workload.gpus, id) || std::ranges::contains(workload.slices, id)) return true;
  const auto slice_at = id.rfind("/gi");
  return slice_at != std::string_view::npos && workload.slices.empty() &&
         std::ranges::contains(workload.gpus, id.substr(0, slice_at));
}

std::vector<JobOwner> owners_of(const Finding& finding, const Frame& frame) {
  std::vector<JobOwner> owners;
  for (const Workload& workload : frame.workloads) {
    if (std::ranges::none_of(finding.gpus, [&](const auto& id) { return holds_device(workload, id); }))
      continue;
    JobOwner owner = owner_of(frame.node, workload);
    if (!std::ranges::contains(owners, owner.job, &JobOwner::job)) owners.push_back(std::move(owner));
  }
  return owners;
}

std::vector<JobOwner> owners_of(const Finding& finding, const RunSummary& summary) {
  std::map<std::string, std::pair<Seconds, JobOwner>> by_job;
  for (const std::string& id : finding.gpus) {
    const GpuSeries* gpu = summary.series().find(id);
    if (gpu == nullptr) continue;
    std::vector<Span> spans = spans_on_gpu(finding, gpu);
    if (spans.empty()) spans.push_back(summary.series().span());
    const auto& workloads = summary.workloads();
    for (auto entry = workloads.lower_bound({gpu->node, ""});
         entry != workloads.end() && entry->first.first == gpu->node; ++entry) {
      const WorkloadSummary& held = entry->second;
      const Seconds shared = holds_device(held.identity, id) ? time_shared(held.span, spans) : Seconds{};
      if (shared <= Seconds::zero()) continue;
      const JobOwner owner = owner_of(gpu->node, held.identity);
      by_job.try_emplace(owner.job, Seconds{}, owner).first->second.first += shared;
    }
  }
  std::vector<std::pair<Seconds, JobOwner>> sorted{std::from_range, by_job | std::views::values};
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.first; });
  return {std::from_range, sorted | std::views::values};
}

std::vector<Span> spans_of(const Finding& finding, const RunSeries& series) {
  std::vector<Span> all = finding.gpus.empty() ? spans_on_gpu(finding, nullptr) : std::vector<Span>{};
  for (const std::string& id : finding.gpus) all.append_range(spans_on_gpu(finding, series.find(id)));
  std::ranges::sort(all, {}, &Span::from);
  std::vector<Span> joined;
  for (const Span& span : all) {
    if (joined.empty() || span.from > joined.back().to) joined.emplace_back();
    joined.back().add(span);
  }
  return joined;
}

Reading lost_gpus_of(const Finding& finding) {
  const double length_s = finding.span.length().count();
  if (!finding.lost_s || length_s <= 0) return {};
  return std::min(*finding.lost_s / length_s, static_cast<double>(finding.gpus.size()));
}

std::vector<JobTenure> jobs_of(const RunSummary& summary) {
  std::map<std::string, JobTenure> by_job;
  for (const auto& [key, held] : summary.workloads()) {
    if (held.identity.gpus.empty()) continue;
    const JobOwner owner = owner_of(key.first, held.identity);
    JobTenure& job = by_job.try_emplace(owner.job, owner).first->second;
    if (!key.first.empty()) job.nodes.insert(key.first);
    job.gpus.insert_range(held.identity.gpus);
    job.span.add(held.span);
  }
  std::vector<JobTenure> jobs{std::from_range, by_job | std::views::values};
  std::ranges::stable_sort(jobs, {}, [](const JobTenure& job) { return job.span.from; });
  return jobs;
}

}  // namespace gpusol
