#include "sources/logs/joined_logs.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "model/sol.hpp"

namespace gpusol {
namespace {

bool has_uuid(const Gpu& gpu) { return gpu.id.starts_with("GPU-"); }

// A GPU with a free name, such as a pod's, is as well known as one with a UUID.
bool is_anonymous(const Frame& frame) {
  return frame.node.empty() &&
         std::ranges::all_of(frame.gpus, [](const Gpu& gpu) { return gpu.index && !has_uuid(gpu); });
}

std::string columns_of(const Frame& frame) {
  std::string columns;
  for (const auto& metric : gpu_metrics) {
    columns += std::ranges::any_of(frame.gpus,
                                   [&](const Gpu& gpu) { return gpu.readings.*metric.field != Reading{}; })
                   ? '1'
                   : '0';
  }
  return columns;
}

void rename(Gpu& gpu, std::string id) {
  gpu.id = std::move(id);
  for (auto& slice : gpu.slices) slice.id = slice_id(gpu.id, slice.instance_id);
}

void merge_device(Device& device, const Device& other) {
  fill_gaps(device.readings, other.readings);
  if (device.name.empty()) device.name = other.name;
  if (device.sol_source == SolSource::None) device.sol_source = other.sol_source;
}

// Adds the items of `others` that have a new id, and merges the rest.
template <class Item>
void merge_by_id(std::vector<Item>& items, const std::vector<Item>& others, const auto& merge) {
  for (const auto& other : others) {
    if (const auto same = std::ranges::find(items, other.id, &Item::id); same != items.end()) {
      merge(*same, other);
    } else {
      items.push_back(other);
    }
  }
}

void merge_frames(Frame& frame, const Frame& other) {
  merge_by_id(frame.gpus, other.gpus, [](Gpu& gpu, const Gpu& same) {
    merge_device(gpu, same);
    // The other frames of the faster log speak for the rest of the time.
    gpu.interval = std::min(gpu.interval, same.interval);
    merge_by_id(gpu.slices, same.slices, merge_device);
  });
  merge_by_id(frame.workloads, other.workloads, [](Workload&, const Workload&) {});
  frame.interval = std::min(frame.interval, other.interval);
  if (!frame.job) frame.job = other.job;
  if (!frame.progress) frame.progress = other.progress;
  if (frame.events.empty()) frame.events = other.events;
  if (frame.servers.empty()) frame.servers = other.servers;
  if (frame.processes.empty()) frame.processes = other.processes;
  if (frame.sources.empty()) {
    frame.sources = other.sources;
    frame.host = other.host;
    frame.ports = other.ports;
  }
}

}  // namespace

Result<std::unique_ptr<JoinedLogs>> JoinedLogs::open(const std::vector<std::string>& paths,
                                                     LogOptions options) {
  auto logs = std::make_unique<JoinedLogs>(std::move(options));
  for (const auto& path : paths) {
    auto file = LogFile::open(path, logs->options_);
    if (!file) return error_of(file);
    Member& member = logs->members_.emplace_back(std::move(*file));
    if (const auto found = member.file->next(member.head); !found) return error_of(found);
    const Member& first = logs->members_.front();
    if (member.head.clock != first.head.clock) {
      return failure(
          "cannot join {} and {} by time: their clocks differ ({} and {}). Give them to gpusol one at a time",
          first.file->name(), member.file->name(), name_of(first.head.clock), name_of(member.head.clock));
    }
  }
  const auto has_gpus = [](const Member& member) {
    return !member.head.gpus.empty() || member.head.servers.empty();
  };
  if (std::ranges::any_of(logs->members_, has_gpus)) {
    const auto servers = std::ranges::stable_partition(logs->members_, has_gpus);
    logs->server_logs_.assign_range(servers | std::views::as_rvalue);
    logs->members_.erase(servers.begin(), servers.end());
  }
  logs->relate_members();
  return logs;
}

void JoinedLogs::relate_members() {
  std::map<std::string, Member*> last_alike;
  for (auto& member : members_) {
    const bool anonymous = is_anonymous(member.head);
    member.columns = columns_of(member.head) + (anonymous ? "?" : member.head.node);
    if (Member* alike = std::exchange(last_alike[member.columns], &member); alike != nullptr) {
      alike->has_twin = member.has_twin = anonymous;
      if (!anonymous && member.head.clock == Clock::Assumed) member.after = alike;
    }
    for (const auto& gpu : member.head.gpus) {
      if (!has_uuid(gpu) || !gpu.index || members_.size() == 1) continue;
      // An index that stands for two UUIDs identifies neither.
      const auto [entry, is_new] = uuids_.try_emplace({member.head.node, *gpu.index}, gpu.id);
      if (!is_new && entry->second != gpu.id) entry->second.clear();
    }
  }
}

JoinedLogs::Member* JoinedLogs::earliest() {
  Member* best = nullptr;
  for (auto& member : members_) {
    if (member.finished || (member.after != nullptr && !member.after->finished)) continue;
    if (member.after != nullptr)
      member.shift = (member.after->last + to_duration(options_.interval)).time_since_epoch();
    if (best == nullptr || member.head.time + member.shift < best->head.time + best->shift) best = &member;
  }
  return best;
}

// Twins that run at the same time are from different machines. One that starts after another has
// ended is taken as its continuation, as when logs are rotated.
void JoinedLogs::start(Member& member) {
  member.started = true;
  if (!member.has_twin) return;
  const auto ended = std::ranges::find_if(members_, [&](const Member& other) {
    return other.finished && !other.continued && other.columns == member.columns &&
           other.last < member.head.time;
  });
  const auto& name = member.file->name();
  if (ended == members_.end()) {
    member.node = name;
    return;
  }
  ended->continued = true;
  member.node = ended->node;
  notes_.emplace_back(
      "continuation",
      fmt::format("{} names no machine, and was read as the continuation of {}.", name, ended->file->name()));
}

Result<> JoinedLogs::take_head(Member& member, Frame& frame) {
  if (!member.started) start(member);
  std::swap(frame, member.head);
  member.last = frame.time += member.shift;
  if (member.has_twin) frame.node = member.node;
  for (auto& gpu : frame.gpus) {
    if (member.has_twin) {
      rename(gpu, gpu_id(frame.node, gpu.id));
    } else if (!uuids_.empty() && gpu.index && !has_uuid(gpu)) {
      const auto uuid = uuids_.find({frame.node, *gpu.index});
      if (uuid != uuids_.end() && !uuid->second.empty()) rename(gpu, uuid->second);
    }
  }
  // The buffer that goes back to the file may have held another file's frame.
  if (members_.size() > 1) member.head = {};
  const auto found = member.file->next(member.head);
  if (!found) return error_of(found);
  member.finished = !*found;
  return {};
}

// A server's log does not say where it ran, so it is taken to have the frame's GPUs.
Result<> JoinedLogs::add_logged_servers(Frame& frame) {
  for (Member& log : server_logs_) {
    while (!log.finished && log.head.time <= frame.time) {
      std::swap(log.head, log.latest);
      const auto found = log.file->next(log.head);
      if (!found) return error_of(found);
      log.finished = !*found;
    }
    if (frame.time - log.latest.time > 2 * log.latest.interval) continue;
    for (const Server& logged : log.latest.servers) {
      Server& server = frame.servers.emplace_back(logged);
      server.gpus_assumed = server_logs_.size() == 1;
      if (server.gpus_assumed) server.gpus.assign_range(frame.gpus | std::views::transform(&Gpu::id));
      log.started = true;
    }
  }
  return {};
}

Result<bool> JoinedLogs::next(Frame& frame) {
  Member* first = earliest();
  if (first == nullptr) return false;
  if (const auto taken = take_head(*first, frame); !taken) return error_of(taken);
  for (auto& member : members_) {
    if (&member == first || member.finished || member.has_twin || member.after != nullptr) continue;
    // Two tools never sample at the same instant.
    const bool is_beside = member.columns != first->columns &&
                           member.head.time - frame.time < std::min(frame.interval, member.head.interval);
    if ((member.head.time != frame.time && !is_beside) || member.head.node != frame.node) continue;
    if (const auto taken = take_head(member, other_); !taken) return error_of(taken);
    merge_frames(frame, other_);
  }
  if (const auto added = add_logged_servers(frame); !added) return error_of(added);
  for (Server& server : frame.servers) supply_model(options_.model, server);
  // The mean of a maximum, such as SOL, does not follow from the means of its parts.
  if (frame.rollups.empty()) derive(frame);
  return true;
}

Notices JoinedLogs::notices() const {
  Notices notices{.notes = notes_};
  for (const auto& member : members_) member.file->add_to(notices);
  for (const auto& log : server_logs_) {
    log.file->add_to(notices);
    if (!log.started) {
      notices.notes.emplace_back(
          "server-not-aligned",
          fmt::format("No sample of {} lies within the time of the GPUs' logs, so it was not used.",
                      log.file->name()));
    }
  }
  return notices;
}

InputState JoinedLogs::progress() const {
  InputState total;
  bool size_known = true;
  for (const auto& member : members_) {
    total.position += member.file->state().position;
    total.size += member.file->state().size;
    size_known = size_known && member.file->state().size > 0;
  }
  if (!size_known) total.size = 0;
  return total;
}

}  // namespace gpusol
