#include "sources/logs/frame_assembler.hpp"

#include "store/frame_source.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/strings.hpp"
#include "model/catalogue.hpp"

namespace gpusol {
namespace {

// Rows of one pass are at most this far apart. A slower pass becomes two frames, which loses nothing.
constexpr std::chrono::milliseconds longest_pass{500};

// The same for the rows of one scrape, each of which holds one figure.
constexpr std::chrono::seconds longest_scrape{5};

// Comparing is cheaper than copying.
[[gnu::always_inline]] inline void update(std::string& text, const std::string& latest) {
  if (!same_text(text, latest)) text = latest;
}

bool share_a_figure(const GpuReadings& left, const GpuReadings& right) {
  if (left.throttle != Reading{} && right.throttle != Reading{}) return true;
  return std::ranges::any_of(gpu_metrics, [&](const auto& metric) {
    return left.*metric.field != Reading{} && right.*metric.field != Reading{};
  });
}

std::string id_of(const RowIdentity& gpu) {
  if (!gpu.uuid.empty()) return gpu.uuid;
  if (!gpu.label.empty())
    return gpu.label.starts_with(gpu.node + '/') ? gpu.label : gpu_id(gpu.node, gpu.label);
  return gpu_id(gpu.node, gpu.index ? std::to_string(*gpu.index) : gpu.pci_address);
}

const Slice* find_slice(const Gpu& gpu, int instance_id) {
  const auto found = std::ranges::find(gpu.slices, instance_id, &Slice::instance_id);
  return found == gpu.slices.end() ? nullptr : &*found;
}

// DCGM repeats the card's power and clocks in every slice's rows.
void add_to_slice(Gpu& gpu, const Row& row, int instance_id) {
  auto slice = std::ranges::find(gpu.slices, instance_id, &Slice::instance_id);
  if (slice == gpu.slices.end()) {
    slice = gpu.slices.insert(
        slice, Slice{{.id = slice_id(gpu.id, instance_id), .name = row.slice_name}, instance_id});
  }
  GpuReadings own;
  GpuReadings of_card = row.readings;
  for (const auto& metric : gpu_metrics) {
    if (is_per_slice(metric)) std::swap(own.*metric.field, of_card.*metric.field);
  }
  fill_gaps(slice->readings, own);
  fill_gaps(gpu.readings, of_card);
  if (row.sol_source != SolSource::None) slice->sol_source = row.sol_source;
}

Workload workload_of(const Row& row) {
  if (!row.pod.empty()) {
    return {.id = fmt::format("pod/{}/{}", row.name_space, row.pod),
            .scheduler = "kubernetes",
            .name = row.pod,
            .user = row.user,
            .name_space = row.name_space};
  }
  if (row.job.empty()) return {.id = "user/" + row.user, .name = row.user, .user = row.user};
  if (is_digit(row.job.front())) return {.id = "slurm/" + row.job, .scheduler = "slurm", .user = row.user};
  return {.id = "job/" + row.job, .name = row.job, .user = row.user};
}

}  // namespace

Result<bool> FrameAssembler::read_row() {
  if (auto found = rows_->next(row_); !found.value_or(false)) return found;
  Series* expected = series_ != nullptr ? series_->successor : nullptr;
  if (expected == nullptr || expected->identity != row_.gpu) {
    const auto [entry, is_new] = all_series_.try_emplace(id_of(row_.gpu));
    if (all_series_.size() > max_gpus_in_file) {
      return failure(
          "line {}: it names over {} GPUs, the most that one file may. Check which column names the GPU",
          row_.line, max_gpus_in_file);
    }
    expected = &entry->second;
    if (is_new) {
      expected->id = entry->first;
      expected->number = all_series_.size() - 1;
      expected->index = row_.gpu.index;
      // nvidia-smi lists GPUs in the order of their index.
      const int position = gpus_of_node_[row_.gpu.node]++;
      if (!row_.gpu.index && row_.gpu.label.empty() && !row_.partial) expected->index = position;
    }
    if (is_new || !row_.instance_id) expected->identity = row_.gpu;
    if (series_ != nullptr) series_->successor = expected;
    if (first_series_ == nullptr) first_series_ = expected;
  }
  series_ = expected;
  return true;
}

bool FrameAssembler::ends_batch(const Frame& frame) const {
  const bool in_batch = series_->batch == batch_;
  // dcgmi repeats its header wherever a page ends, so a new round is known by its first GPU.
  if (row_.starts_round && (in_batch || series_ == first_series_) && (row_.partial || !row_.instance_id))
    return true;
  if (in_batch && !row_.partial) {
    const bool repeats =
        row_.instance_id
            ? find_slice(frame.gpus[series_->position], *row_.instance_id) != nullptr
            : series_->has_card_row && share_a_figure(frame.gpus[series_->position].readings, row_.readings);
    if (repeats) return true;
  }
  if (!row_.stamp) return frame.clock != Clock::Assumed;
  if (row_.stamp->clock != frame.clock) return true;
  const auto step = std::chrono::abs(row_.stamp->time - frame.time);
  if (step == Time::duration::zero()) return false;
  if (!row_.partial) return step > longest_pass || series_ == first_series_;
  return step > longest_scrape || row_.instance_id ||
         (in_batch && share_a_figure(frame.gpus[series_->position].readings, row_.readings));
}

// A frame is throttled or not. So a reason that holds for a quarter of each sample is kept in every fourth,
// and its share of the whole time is right.
void FrameAssembler::spread_partial_throttle() {
  double& unshown_pct = series_->unshown_throttle_pct += row_.partial_throttle_pct;
  if (unshown_pct >= 50) {
    unshown_pct -= 100;
  } else {
    const auto mask = static_cast<std::uint64_t>(row_.readings.throttle.value_or(0));
    row_.readings.throttle = static_cast<double>(mask & ~std::uint64_t{row_.partial_throttle});
  }
}

void FrameAssembler::add_row(Frame& frame) {
  if (row_.partial_throttle != 0) spread_partial_throttle();
  const bool is_first = series_->batch != batch_;
  if (is_first) {
    series_->batch = batch_;
    series_->position = members_.size();
    series_->has_card_row = false;
    series_->workloads.clear();
    series_->new_xids.clear();
    members_.push_back(series_);
    // The frame's earlier GPUs are written over, so that their strings need no new memory.
    if (frame.gpus.size() < members_.size()) frame.gpus.emplace_back();
  }
  Gpu& gpu = frame.gpus[series_->position];
  if (is_first) {
    update(gpu.id, series_->id);
    gpu.index = series_->index;
    update(gpu.name, row_.name);
    update(gpu.pci_address, row_.gpu.pci_address);
    gpu.sol_source = SolSource::None;
    gpu.slices.clear();
    gpu.readings = row_.readings;
  }
  if (is_first || row_.readings.throttle) gpu.throttle_unlogged = row_.throttle_unlogged;
  if (row_.instance_id) {
    if (is_first) gpu.readings = {};
    add_to_slice(gpu, row_, *row_.instance_id);
  } else {
    if (!is_first) fill_gaps(gpu.readings, row_.readings);
    if (row_.sol_source != SolSource::None) gpu.sol_source = row_.sol_source;
    series_->has_card_row = true;
  }
  gpu.state = gpu.readings.busy_pct == Missing::GpuLost ? GpuState::Lost : GpuState::Ok;
  if (is_first || !row_.label.empty()) update(gpu.label, row_.label);
  if (!row_.pod.empty() || !row_.job.empty() || !row_.user.empty()) note_workload();
  if (row_.xid != 0 || row_.readings.last_xid != Reading{}) note_xids();
}

void FrameAssembler::note_workload() {
  Workload named = workload_of(row_);
  named.label = row_.label;
  auto known = std::ranges::find(series_->workloads, named.id, &Workload::id);
  if (known == series_->workloads.end()) known = series_->workloads.insert(known, std::move(named));
  if (const auto instance = row_.instance_id) {
    const std::string slice = slice_id(series_->id, *instance);
    if (!std::ranges::contains(known->slices, slice)) known->slices.push_back(slice);
  }
}

// DCGM repeats its latest Xid until there is another, and the exporter counts each number over a window.
void FrameAssembler::note_xids() {
  constexpr double highest_xid = 999;
  double xid = 0;
  if (row_.xid > 0 && row_.xid <= highest_xid) {
    if (row_.xid_count > std::exchange(series_->xid_counts[row_.xid], row_.xid_count)) xid = row_.xid;
  } else if (const Reading latest = row_.readings.last_xid; latest && *latest <= highest_xid) {
    if (*latest != std::exchange(series_->last_xid, *latest)) xid = *latest;
  }
  if (xid > 0 && !std::ranges::contains(series_->new_xids, static_cast<int>(xid)))
    series_->new_xids.push_back(static_cast<int>(xid));
}

void FrameAssembler::add_workloads_and_events(RawFrame& round, std::span<const Series* const> members) {
  Frame& frame = round.frame;
  std::map<std::string_view, std::size_t> places;
  round.series.clear();
  for (const Series* series : members) {
    round.series.push_back(series->number);
    for (const Workload& workload : series->workloads) {
      const auto [place, is_new] = places.try_emplace(workload.id, frame.workloads.size());
      if (is_new) {
        frame.workloads.push_back(workload);
      } else {
        frame.workloads[place->second].slices.append_range(workload.slices);
      }
      frame.workloads[place->second].gpus.push_back(series->id);
    }
    for (const int xid : series->new_xids)
      frame.events.emplace_back(frame.time, "xid", std::to_string(xid), series->id);
  }
}

void FrameAssembler::split_by_node(RawFrame& round) {
  std::map<std::string_view, std::vector<const Series*>> members_of_node;
  const auto share_node = [](const Series* a, const Series* b) {
    return same_text(a->identity.node, b->identity.node);
  };
  for (const auto& neighbours : members_ | std::views::chunk_by(share_node))
    members_of_node[neighbours.front()->identity.node].append_range(neighbours);
  for (const auto& [node, members] : members_of_node) {
    RawFrame& part = ready_.emplace_back(
        Frame{.time = round.frame.time, .clock = round.frame.clock, .node = std::string{node}}, round.line);
    part.frame.gpus.reserve(members.size());
    for (const Series* series : members)
      part.frame.gpus.push_back(std::move(round.frame.gpus[series->position]));
    add_workloads_and_events(part, members);
  }
}

Result<bool> FrameAssembler::next(RawFrame& round) {
  if (ready_.empty()) {
    Frame& frame = round.frame;
    frame.workloads.clear();
    frame.events.clear();
    frame.servers.clear();
    members_.clear();
    ++batch_;
    for (;; row_waits_ = false) {
      if (!row_waits_) {
        auto found = read_row();
        if (!found) return found;
        if (!*found) break;
        row_waits_ = true;
      }
      if (members_.empty()) {
        round.line = row_.line;
        frame.node = series_->identity.node;
        frame.time = row_.stamp ? row_.stamp->time : Time{};
        frame.clock = row_.stamp ? row_.stamp->clock : Clock::Assumed;
      } else if (ends_batch(frame)) {
        break;
      }
      add_row(frame);
    }
    frame.gpus.resize(members_.size());
    const auto on_this_node = [&](const Series* series) {
      return same_text(series->identity.node, frame.node);
    };
    if (std::ranges::all_of(members_, on_this_node)) {
      add_workloads_and_events(round, members_);
      return !members_.empty();
    }
    split_by_node(round);
  }
  round = std::move(ready_.front());
  ready_.pop_front();
  return true;
}

}  // namespace gpusol
