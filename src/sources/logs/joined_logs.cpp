#include "sources/logs/joined_logs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/number_format.hpp"
#include "model/sol.hpp"
#include "sources/input_kinds.hpp"

namespace gpusol {
namespace {

// With more files than this, one is open only while it is read, and they share their notes.
constexpr std::size_t many_files = 8;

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

void rename(Frame& frame, Gpu& gpu, std::string id) {
  for (Workload& workload : frame.workloads) std::ranges::replace(workload.gpus, gpu.id, id);
  for (Event& event : frame.events) {
    if (event.gpu == gpu.id) event.gpu = id;
  }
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
    if (!gpu.readings.throttle) gpu.throttle_unlogged = same.throttle_unlogged;
    merge_device(gpu, same);
    // The other frames of the faster log speak for the rest of the time.
    gpu.interval = std::min(gpu.interval, same.interval);
    merge_by_id(gpu.slices, same.slices, merge_device);
  });
  merge_by_id(frame.workloads, other.workloads, [](Workload&, const Workload&) {});
  frame.interval = std::min(frame.interval, other.interval);
  if (!frame.job) frame.job = other.job;
  if (!frame.progress) frame.progress = other.progress;
  for (const Event& event : other.events) {
    if (!std::ranges::contains(frame.events, event)) frame.events.push_back(event);
  }
  if (frame.servers.empty()) frame.servers = other.servers;
  if (frame.processes.empty()) frame.processes = other.processes;
  if (frame.sources.empty()) {
    frame.sources = other.sources;
    frame.host = other.host;
    frame.ports = other.ports;
  }
}

bool has_same_samples(const Frame& left, const Frame& right) {
  return std::ranges::equal(left.gpus, right.gpus, [](const Gpu& a, const Gpu& b) {
    return a.id == b.id && std::ranges::all_of(gpu_metrics, [&](const auto& metric) {
             return a.readings.*metric.field == b.readings.*metric.field;
           });
  });
}

// One warning and one note of each kind stand for all the files.
void merge_notices(Notices& all, const Notices& more) {
  for (const Warning& warning : more.warnings) {
    const auto same = std::ranges::find(all.warnings, warning.id, &Warning::id);
    if (same == all.warnings.end()) {
      all.warnings.push_back(warning);
      continue;
    }
    same->count += warning.count;
    if (!same->source.ends_with(" and other files")) same->source += " and other files";
  }
  for (const Note& note : more.notes) {
    if (!std::ranges::contains(all.notes, note.id, &Note::id)) all.notes.push_back(note);
  }
}

}  // namespace

Result<std::unique_ptr<JoinedLogs>> JoinedLogs::open(const std::vector<std::string>& paths,
                                                     LogOptions options) {
  const auto found = find_log_paths(paths);
  if (!found) return error_of(found);
  auto logs = std::make_unique<JoinedLogs>(std::move(options));
  logs->named_twice_ = found->named_twice;
  logs->has_many_ = found->files.size() > many_files;
  for (const auto& path : found->files) {
    if (const auto added = logs->add_member(path, found->files.size() > 1); !added) return error_of(added);
  }
  if (logs->members_.empty() && !logs->skipped_.empty()) return std::unexpected{logs->skipped_.front()};
  if (logs->members_.empty())
    return failure("none of the {} files holds a sample. Check the command that wrote them", logs->empty_);
  if (std::ranges::contains(logs->members_, false, &Member::is_regular)) logs->progress_.size = 0;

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

Result<> JoinedLogs::add_member(const LogPath& path, bool may_skip) {
  auto file = LogFile::open(path.path, options_, has_many_);
  Member member{.path = path.path};
  if (const auto found = file ? (*file)->next(member.head) : error_of(file); !found) {
    const std::string& error = found.error();
    if (may_skip && (error.ends_with(empty_input) || error.ends_with(no_samples))) {
      ++empty_;
    } else if (may_skip && path.was_found && !file) {
      skipped_.push_back(error);
    } else {
      return error_of(found);
    }
    return {};
  }
  member.name = (*file)->name();
  member.is_regular = (*file)->state().size > 0 && path.path != "-";
  member.has_rows = (*file)->has_rows();
  member.is_snapshot = (*file)->is_snapshot();
  progress_.size += (*file)->state().size;
  if (!members_.empty() && member.head.clock != members_.front().head.clock) {
    return failure(
        "cannot join {} and {} by time: their clocks differ ({} and {}). Give them to gpusol one at a time",
        members_.front().name, member.name, name_of(members_.front().head.clock), name_of(member.head.clock));
  }
  lacks_times_ = member.head.clock == Clock::Assumed && !options_.interval_given;
  if (!has_many_ || !member.is_regular || member.head.gpus.empty()) member.file = std::move(*file);
  members_.push_back(std::move(member));
  return {};
}

void JoinedLogs::relate_members() {
  std::map<std::string, Member*> last_alike;
  for (auto& member : members_) {
    const bool anonymous = is_anonymous(member.head);
    member.columns = columns_of(member.head) + (anonymous ? "?" : member.head.node);
    if (Member* alike = std::exchange(last_alike[member.columns], &member); alike != nullptr) {
      alike->has_twin = member.has_twin = anonymous;
      member.follows_other = !anonymous && member.head.clock == Clock::Assumed;
      if (member.follows_other) alike->follower = &member;
    }
    for (const auto& gpu : member.head.gpus) {
      if (!has_uuid(gpu) || !gpu.index || members_.size() == 1) continue;
      // An index that stands for two UUIDs identifies neither.
      const auto [entry, is_new] = uuids_.try_emplace({member.head.node, *gpu.index}, gpu.id);
      if (!is_new && entry->second != gpu.id) entry->second.clear();
    }
  }
  for (auto& member : members_) {
    if (!member.follows_other) enqueue(member);
  }
}

void JoinedLogs::enqueue(Member& member) {
  if (members_.size() == 1) return;
  queue_.emplace(member.head.time + member.shift, &member);
  if (!member.has_twin && !member.follows_other)
    queue_of_node_[member.head.node].emplace(member.head.time, &member);
}

// Whether the file has the earlier one's samples for as long as both go on, as a copy or a rotated log does.
bool JoinedLogs::repeats_file(const Member& member, const Member& earlier) const {
  if (!member.is_regular || !earlier.is_regular || member.head.clock != Clock::Utc) return false;
  const auto own = LogFile::open(member.path, options_, true);
  const auto other = LogFile::open(earlier.path, options_, true);
  Frame frame;
  Frame other_frame{.time = Time::min()};
  if (!own || !other) return false;
  for (bool any = false;; any = true) {
    if (!(*own)->next(frame).value_or(false)) return any;
    while (other_frame.time < frame.time) {
      if (!(*other)->next(other_frame).value_or(false)) return any;
    }
    // The last round of either may be incomplete.
    frame.gpus.resize(std::min(frame.gpus.size(), other_frame.gpus.size()));
    other_frame.gpus.resize(frame.gpus.size());
    if (other_frame.time != frame.time || !has_same_samples(frame, other_frame)) return false;
  }
}

// Twins that run at the same time are from different machines, unless one repeats the other. One that starts
// after another has ended is taken as its continuation, as when logs are rotated.
void JoinedLogs::start(Member& member) {
  member.started = true;
  if (!member.has_twin) return;
  auto& machines = machines_[member.columns];
  const Time time = member.head.time;
  int comparisons_left =
      3;  // Machines that all start at one time must not each be compared with all the others.
  auto same = std::ranges::find_if(machines, [&](const Machine& machine) {
    const bool shares_time =
        machine.last == time || (machine.reading > 0 && machine.latest->head.time == time);
    return shares_time && comparisons_left-- > 0 && repeats_file(member, *machine.latest);
  });
  if (same == machines.end()) {
    same = std::ranges::find_if(
        machines, [&](const Machine& machine) { return machine.reading == 0 && machine.last < time; });
  }
  if (same == machines.end()) {
    member.node = member.name;
    member.machine = &machines.emplace_back(&member, 1);
    return;
  }
  continuations_.emplace_back(member.name, same->latest->name);
  member.node = same->latest->node;
  member.machine = &*same;
  same->latest = &member;
  ++same->reading;
}

Result<> JoinedLogs::advance(Member& member) {
  if (!member.file) {
    auto file = LogFile::open(member.path, options_, true);
    if (!file) return error_of(file);
    member.file = std::move(*file);
    if (const auto first = member.file->next(member.head); !first) return error_of(first);
  }
  const auto found = member.file->next(member.head);
  if (!found) return error_of(found);
  progress_.position +=
      member.file->state().position - std::exchange(member.position, member.file->state().position);
  member.finished = !*found;
  if (member.finished) {
    member.file->add_to(member.notices);
    member.file.reset();
    member.head = {};
  }
  return {};
}

Result<> JoinedLogs::take_head(Member& member, Frame& frame) {
  if (members_.size() == 1) {
    std::swap(frame, member.head);
    return advance(member);
  }
  queue_.erase({member.head.time + member.shift, &member});
  queue_of_node_[member.head.node].erase({member.head.time, &member});
  if (!member.started) start(member);
  // The buffer that the file gets must not have held another file's frame.
  frame = std::exchange(member.head, {});
  frame.time += member.shift;
  if (member.has_twin) frame.node = member.node;
  for (auto& gpu : frame.gpus) {
    const auto uuid = gpu.index && !has_uuid(gpu) ? uuids_.find({frame.node, *gpu.index}) : uuids_.end();
    if (member.has_twin) {
      rename(frame, gpu, gpu_id(frame.node, gpu.id));
    } else if (uuid != uuids_.end() && !uuid->second.empty()) {
      rename(frame, gpu, uuid->second);
    }
  }
  if (member.has_rows) drop_covered_time(member, frame);

  if (auto advanced = advance(member); !advanced) return advanced;
  if (!member.finished) enqueue(member);
  if (member.machine != nullptr) {
    member.machine->last = frame.time;
    member.machine->reading -= member.finished ? 1 : 0;
  }
  if (member.finished && member.follower != nullptr) {
    member.follower->shift = (frame.time + to_duration(options_.interval)).time_since_epoch();
    enqueue(*member.follower);
  }
  return {};
}

// Files with the same figures can overlap, and each second of a GPU must count once. A file with a single
// time has no step of its own, and stands for the time since the file before.
void JoinedLogs::drop_covered_time(const Member& member, Frame& frame) {
  auto& of_gpu = coverage_[member.columns];
  for (Gpu& gpu : frame.gpus) {
    const auto [entry, is_new] = of_gpu.try_emplace(gpu.id, frame.time, &member);
    Coverage& coverage = entry->second;
    const Seconds step = frame.time - coverage.until;
    if (!is_new && coverage.member != &member) {
      const Seconds before = std::exchange(coverage.step, step);
      if (member.is_snapshot) gpu.interval = before > Seconds::zero() && step > before * 5 ? before : step;
      gpu.interval = std::min(gpu.interval, step);
    }
    coverage.until = std::max(coverage.until, frame.time);
    coverage.member = &member;
  }
  samples_repeated_ +=
      std::erase_if(frame.gpus, [](const Gpu& gpu) { return gpu.interval <= Seconds::zero(); });
  if (!frame.gpus.empty())
    frame.interval = std::ranges::min_element(frame.gpus, {}, &Gpu::interval)->interval;
}

// Two tools never sample at the same instant.
Result<> JoinedLogs::merge_beside(const Member& first, Frame& frame) {
  std::vector<Member*> beside;
  for (const auto& [time, member] : queue_of_node_[frame.node]) {
    if (time != frame.time && time - frame.time >= frame.interval) break;
    const bool is_near = member->columns != first.columns && time - frame.time < member->head.interval;
    if (member != &first && (time == frame.time || is_near)) beside.push_back(member);
  }
  for (Member* member : beside) {
    if (auto taken = take_head(*member, other_); !taken) return taken;
    if (!member->has_rows || !other_.gpus.empty()) merge_frames(frame, other_);
  }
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
  for (bool found = false; !found;) {
    if (members_.size() == 1 ? members_.front().finished : queue_.empty()) return false;
    Member& first = members_.size() == 1 ? members_.front() : *queue_.begin()->second;
    if (const auto taken = take_head(first, frame); !taken) return error_of(taken);
    found = !first.has_rows || !frame.gpus.empty();
    if (!found || members_.size() == 1) continue;
    if (const auto merged = merge_beside(first, frame); !merged) return error_of(merged);
  }
  if (const auto added = add_logged_servers(frame); !added) return error_of(added);
  for (Server& server : frame.servers) supply_model(options_.model, server);
  // The mean of a maximum, such as SOL, does not follow from the means of its parts.
  if (frame.rollups.empty()) derive(frame);
  return true;
}

void JoinedLogs::add_notes_on_files(Notices& notices) const {
  if (!continuations_.empty()) {
    const auto& [file, earlier] = continuations_.front();
    const auto others = continuations_.size() - 1;
    notices.notes.emplace_back(
        "continuation",
        fmt::format("{} names no machine, and was read as the continuation of {}.{}", file, earlier,
                    others == 0 ? "" : fmt::format(" The same goes for {}.", counted(others, "more file"))));
  }
  std::vector<std::string> parts;
  if (empty_ > 0) parts.push_back(counted(empty_, "file") + " without samples");
  if (named_twice_ > 0) parts.push_back(counted(named_twice_, "second name") + " of the same file");
  if (samples_repeated_ > 0)
    parts.push_back(counted(samples_repeated_, "sample") + " that another file has too");
  if (!skipped_.empty())
    parts.push_back(
        fmt::format("{} that gpusol cannot use ({})", counted(skipped_.size(), "file"), skipped_.front()));
  if (!parts.empty()) {
    notices.notes.emplace_back(
        "files-left-out",
        fmt::format("The figures are from {}. These were left out: {}.",
                    counted(members_.size() + server_logs_.size(), "file"), fmt::join(parts, "; ")));
  }
}

Notices JoinedLogs::notices() const {
  Notices notices{.lacks_times = lacks_times_};
  add_notes_on_files(notices);
  for (const auto& member : members_) {
    Notices own = member.notices;
    if (member.file) member.file->add_to(own);
    if (has_many_) {
      merge_notices(notices, own);
      continue;
    }
    notices.warnings.append_range(own.warnings);
    for (const Note& note : own.notes) {
      if (!std::ranges::contains(notices.notes, note.message, &Note::message)) notices.notes.push_back(note);
    }
  }
  for (const auto& log : server_logs_) {
    log.file->add_to(notices);
    if (!log.started) {
      notices.notes.emplace_back(
          "server-not-aligned",
          fmt::format("No sample of {} lies within the time of the GPUs' logs, so it was not used.",
                      log.name));
    }
  }
  return notices;
}

}  // namespace gpusol
