#include "analysis/series/run_series.hpp"

#include <functional>
#include <ranges>

#include "analysis/series/usual_order.hpp"
#include "model/figures.hpp"

namespace gpusol {
namespace {

constexpr std::size_t max_uses = 256;
constexpr std::size_t max_servers = 256;
constexpr std::size_t max_job_parts = 4096;

bool ever_worked(const GpuSeries& gpu, const Thresholds& limits) {
  return gpu.downsampled.over(signal::Busy, gpu.downsampled.span()).max().value_or(0) >= limits.gap_busy_pct;
}

// It was idle, or held far less memory, when the frames began.
bool began_with_job(const GpuSeries& gpu, const Thresholds& limits) {
  if (gpu.downsampled.cells().empty()) return false;
  const auto& first = gpu.downsampled.cells().front().signals;
  const Reading peak = gpu.downsampled.over(signal::MemoryUsed, gpu.downsampled.span()).max();
  return peak ? first[signal::MemoryUsed].min().value_or(*peak) < *peak / 2
              : first[signal::Busy].min().value_or(100) < limits.gap_busy_pct;
}

void prefetch_open_parts(const GpuSeries& gpu) {
  if (const auto& cells = gpu.downsampled.cells(); !cells.empty()) prefetch(cells.back());
  if (!gpu.phases.empty()) prefetch(*gpu.phases.begin());
}

// Keeps those that pass, unless none does.
void prefer(std::vector<const GpuSeries*>& gpus, const auto& passes) {
  if (std::ranges::any_of(gpus, passes)) std::erase_if(gpus, std::not_fn(passes));
}

}  // namespace

std::size_t RunSeries::max_cells() const {
  return std::clamp<std::size_t>(16'384 / (1 + gpus_.size() + uses_.size() + servers_.size()), 128, 2048);
}

GpuSeries& RunSeries::series_of(const Frame& frame, const Gpu& gpu, const Device& device) {
  const auto [entry, is_new] = gpus_.try_emplace(device.id, limits_);
  GpuSeries& series = entry->second;
  if (is_new) {
    series.id = device.id;
    series.card = gpu.id;
    series.name = gpu.name;
    series.node = frame.node;
    series.index = gpu.index;
    series.is_amd = gpu.is_amd();
    has_several_nodes_ =
        has_several_nodes_ ||
        std::ranges::any_of(gpus_ | std::views::values | std::views::take(2),
                            [&](const GpuSeries& other) { return other.node != frame.node; });
    series.label = gpu_label(gpu.index, gpu.id) +
                   (&device == &gpu ? "" : device.id.substr(device.id.rfind('/') + 1).insert(0, "/"));
  }
  return series;
}

void RunSeries::add(const Frame& frame) {
  span_.add({frame.time - to_duration(frame.interval), frame.time});
  last_frame_at_ = frame.time;
  if (frame.job || !frame.events.empty() || !marks_.current().empty()) marks_.add(frame);
  health_.add(frame, limits_);
  const SampleOptions options{&limits_, marks_.current(), max_cells(), keeps_recent_};
  for (const Gpu& gpu : frame.gpus) {
    GpuSeries& known =
        next_in_usual_order(last_gpu_, gpu.id, [&]() -> auto& { return series_of(frame, gpu, gpu); });
    if (has_several_nodes_) prefetch_successors(known, prefetch_open_parts);
    add_sample(known, frame, gpu, gpu, options);
    if (!gpu.slices.empty()) known.has_slices = true;
    for (const auto& slice : gpu.slices) add_sample(series_of(frame, gpu, slice), frame, gpu, slice, options);
  }
  if (!frame.servers.empty()) add_servers(frame);
  // Of the moment's findings only a leak needs these, and that takes minutes.
  const bool wants_uses = !keeps_recent_ || frame.time >= uses_due_at_;
  if (wants_uses && frame.interval > Seconds::zero() &&
      (frame.host.memory_used_bytes || !frame.workloads.empty())) {
    add_uses(frame);
    uses_due_at_ = frame.time + to_duration(Seconds{limits_.leak_s / 100});
  }
  if ((!frame.job && !frame.progress) || jobs_.size() + paces_.size() >= max_job_parts) return;
  const Key key{frame.node, frame.job ? frame.job->workload : ""};
  if (frame.job) jobs_[key] = *frame.job;
  if (frame.progress)
    paces_[{key.first, key.second + ' ' + frame.progress->bar}].add(frame.time, *frame.progress);
}

void RunSeries::add_uses(const Frame& frame) {
  const auto add = [&](const std::string& workload, const auto& r, Reading cores_limit,
                       Reading memory_limit) -> HostUseSeries* {
    const Key key{frame.node, workload};
    if (!r.memory_used_bytes || (uses_.size() >= max_uses && !uses_.contains(key))) return nullptr;
    HostUseSeries& use = uses_.try_emplace(key, frame.node, workload).first->second;
    Sample<signal::UseCount> sample{frame.time, frame.interval};
    sample.set(signal::Cores, r.cpu_used_cores);
    // A job that has ended holds nothing, which says nothing about its use.
    sample.set(signal::HostMemory, r.memory_used_bytes == 0.0 ? Reading{} : r.memory_used_bytes);
    sample.set(signal::BytesRead, r.read_bytes_per_s);
    sample.set(signal::BytesWritten, r.write_bytes_per_s);
    sample.set(signal::BytesIn, r.rx_bytes_per_s);
    sample.set(signal::BytesOut, r.tx_bytes_per_s);
    use.downsampled.add(sample, max_cells());
    use.stats.add(sample);
    use.cores_limit = cores_limit.or_else(use.cores_limit);
    use.memory_limit = memory_limit.or_else(use.memory_limit);
    return &use;
  };
  // A stream can outlive any number of workloads.
  if (keeps_recent_) {
    std::erase_if(uses_, [&](const auto& entry) {
      return frame.time - entry.second.stats.span.to >
             std::max<Seconds>({std::chrono::minutes{1}, 3 * frame.interval, Seconds{limits_.leak_s / 10}});
    });
  }
  const HostReadings& host = frame.host;
  add("", host, host.cpu_total_cores, host.memory_total_bytes);
  for (const auto& workload : frame.workloads) {
    if (frame.job && workload.id != frame.job->workload) continue;
    const WorkloadReadings& r = workload.readings;
    // Without a limit of its own, it can grow into what the host has left.
    const Reading room = host.memory_total_bytes - host.memory_used_bytes + r.memory_used_bytes;
    HostUseSeries* use = add(workload.id, r, r.cpu_allocated_cores, r.memory_allocated_bytes.or_else(room));
    if (use != nullptr && workload.gpus.size() > use->gpus.size()) use->gpus = workload.gpus;
  }
}

void RunSeries::add_servers(const Frame& frame) {
  for (const Server& server : frame.servers) {
    const Key key{frame.node, server.id};
    if (servers_.size() < max_servers || servers_.contains(key))
      servers_[key].add(frame, server, limits_, max_cells());
  }
  // One that was starting goes by another id once it listens.
  std::erase_if(servers_, [&](const auto& entry) {
    const ServerSeries& known = entry.second;
    return known.node == frame.node && known.last_seen < frame.time &&
           (keeps_recent_ || known.whole.all.empty());
  });
}

std::vector<const ServerSeries*> RunSeries::servers(bool only_current) const {
  std::vector<const ServerSeries*> chosen;
  const auto own_gpus = jobs_.empty() || servers_.empty() ? std::vector<const GpuSeries*>{} : subjects();
  for (const ServerSeries& known : servers_ | std::views::values) {
    const auto is_own = [&](const GpuSeries* gpu) {
      return std::ranges::contains(known.server.gpus, gpu->card);
    };
    const bool concerns_job = jobs_.empty() || !known.server.pid || std::ranges::any_of(own_gpus, is_own);
    if (concerns_job && (!only_current || known.last_seen == last_frame_at_)) chosen.push_back(&known);
  }
  return chosen;
}

const GpuSeries* RunSeries::find(const std::string& id) const {
  const auto found = gpus_.find(id);
  return found == gpus_.end() ? nullptr : &found->second;
}

LeadPace RunSeries::pace_choice() const {
  std::vector<const ProgressSeries*> all;
  for (const ProgressSeries& pace : paces_ | std::views::values) all.push_back(&pace);
  return choose_lead_pace(all);
}

const ProgressSeries* RunSeries::lead_pace() const {
  const auto [pace, rival] = pace_choice();
  return rival == nullptr ? pace : nullptr;
}

bool RunSeries::job_gpus_are_assumed() const {
  return !jobs_.empty() && std::ranges::none_of(gpus_ | std::views::values, [](const GpuSeries& gpu) {
    return gpu.with_job > Seconds::zero();
  });
}

const Job* RunSeries::job_on(const std::string& node) const {
  const auto found = jobs_.lower_bound({node, ""});
  return found != jobs_.end() && found->first.first == node ? &found->second : nullptr;
}

bool RunSeries::may_be_of_others(const GpuSeries& gpu) const {
  if (gpu.with_others > Seconds::zero()) return true;
  const Job* job = job_on(gpu.node);
  if (job == nullptr || gpu.with_job > Seconds::zero()) return false;
  return !job_gpus_are_assumed() || !(job->gpus_chosen || job->visible_gpus || began_with_job(gpu, limits_));
}

std::vector<const GpuSeries*> RunSeries::subjects() const {
  const bool assumed = job_gpus_are_assumed();
  bool is_guess = assumed;
  std::vector<const GpuSeries*> chosen;
  for (const GpuSeries& gpu : gpus_ | std::views::values) {
    if (gpu.has_slices) continue;
    const Job* job = job_on(gpu.node);
    // --devices names a card, whose other slices are still not the job's.
    const bool is_named = job != nullptr && job->gpus_chosen && (assumed || gpu.id == gpu.card);
    const bool is_visible =
        job == nullptr || !job->visible_gpus || std::ranges::contains(*job->visible_gpus, gpu.card);
    const bool is_jobs =
        assumed ? is_visible && gpu.with_others <= Seconds::zero() : gpu.with_job > Seconds::zero();
    is_guess = is_guess && !(is_named && gpu.id == gpu.card);
    if (jobs_.empty() || is_named || is_jobs) chosen.push_back(&gpu);
  }
  if (is_guess) {
    prefer(chosen, [this](const GpuSeries* gpu) { return ever_worked(*gpu, limits_); });
    prefer(chosen, [this](const GpuSeries* gpu) { return began_with_job(*gpu, limits_); });
  }
  std::ranges::sort(chosen, {},
                    [](const GpuSeries* gpu) { return std::tie(gpu->node, gpu->index, gpu->id); });
  return chosen;
}

std::vector<const HostUseSeries*> RunSeries::uses() const {
  std::vector<const HostUseSeries*> workloads;
  std::vector<const HostUseSeries*> hosts;
  for (const HostUseSeries& use : uses_ | std::views::values)
    (use.workload.empty() ? hosts : workloads).push_back(&use);
  return workloads.empty() && jobs_.empty() ? hosts : workloads;
}

}  // namespace gpusol
