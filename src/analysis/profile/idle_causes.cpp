#include "analysis/profile/steps.hpp"
#include "analysis/profile/timeline.hpp"

namespace gpusol::profiling {
namespace {

// A GPU needs a few microseconds from one queued kernel to the next, and longer around copies and events.
constexpr Nanos longest_hand_over = 50'000;
// Without launches in the trace, only a shorter gap is sure to be that.
constexpr Nanos longest_blind_hand_over = 10'000;
// A framework takes 5 to 300 µs for each launch. A thread that launches nothing for longer does other work.
constexpr Nanos longest_launch = 1'000'000;
// A long gap is put down to the places that the CPU was at, at up to this many even points.
constexpr Nanos max_samples = 32, min_sample = 200'000;

// The calls in which a launching thread waits for this GPU, in the order of their ends.
std::vector<RangeId> blocking_calls(const GpuEvents& events) {
  const CallTree& tree = events.index->tree;
  std::vector<RangeId> calls;
  std::unordered_map<NameId, bool> waits;
  for (const RangeId id : tree.calls()) {
    const auto [entry, is_new] = waits.try_emplace(tree[id].name);
    if (is_new) entry->second = events.index->name_of(id).contains("Synchronize");
    if (entry->second && events.launching_threads.contains(tree[id].thread)) calls.push_back(id);
  }
  for (const auto [work, origin] : std::views::zip(events.work, events.origins)) {
    if (work.kind != WorkKind::Copy || origin.launch == no_range || work.direction == Direction::Within)
      continue;
    const auto name = events.index->name_of(origin.launch);
    // A copy to pageable memory waits even if it is called asynchronous.
    const bool can_wait =
        name.contains("Memcpy") && (work.direction == Direction::ToHost || !name.contains("Async"));
    if (can_wait && tree[origin.launch].time.end >= work.time.start) calls.push_back(origin.launch);
  }
  std::ranges::sort(calls, {}, [&](RangeId id) { return std::pair{tree[id].time.end, id}; });
  return calls;
}

class IdleAttributor {
 public:
  IdleAttributor(const GpuEvents& events, std::vector<Segment>& segments)
      : events_{&events},
        tree_{&events.index->tree},
        segments_{&segments},
        loader_{loader_times(events)},
        syncs_{blocking_calls(events)} {
    for (const RangeId id : tree_->annotations()) {
      if (events.index->name_of(id).starts_with(loader_mark) && events.owns((*tree_)[id]))
        loader_thread_ = (*tree_)[id].thread;
    }
  }

  void add(const Gap& gap) {
    gap_ = &gap;
    take_syncs();
    loader_.divide(gap.time, [&](Interval piece, bool is_in_loader) {
      if (is_in_loader) {
        add_sampled(piece, Part::Loader, loader_thread_);
      } else {
        add_outside_loader(piece);
      }
    });
  }

 private:
  // Without a sync, the CPU would have been ahead by the time that it waited. So that much of the idle time
  // which follows is the sync's, and no more: a sync that returns at once costs nothing.
  void take_syncs() {
    Interval counted{-max_time, -max_time};
    Nanos longest = -1;
    for (; next_sync_ < syncs_.size() && (*tree_)[syncs_[next_sync_]].time.end <= gap_->time.end;
         ++next_sync_) {
      const Interval wait = (*tree_)[syncs_[next_sync_]].time;
      if (longest < 0) lost_lead_ = 0;
      lost_lead_ += Interval{std::max(wait.start, counted.end), wait.end}.length();
      counted = wait;
      if (wait.length() > longest) sync_ = syncs_[next_sync_];
      longest = std::max(longest, wait.length());
    }
  }

  void add_outside_loader(Interval piece) {
    const RangeId launch = events_->origins[gap_->next].launch;
    const Interval gap = gap_->time;
    if (gap_->kind != Gap::Kind::Ordinary) {
      add_piece(piece, Part::StartUp, launch == no_range ? 0 : place_at((*tree_)[launch].thread, piece));
      return;
    }
    if (launch == no_range) {
      add_piece(piece, gap.length() <= longest_blind_hand_over ? Part::BetweenKernels : Part::Unknown, 0);
      return;
    }
    if (gap.length() > longest_hand_over && may_hide_graph()) {
      add_piece(piece, Part::Unknown, 0);
      return;
    }
    // A copy's call may return only after the copy.
    const CpuRange& call = (*tree_)[launch];
    const bool is_copy = events_->work[gap_->next].kind == WorkKind::Copy && call.time.end >= gap.end;
    const Nanos issued = is_copy ? call.time.start : call.time.end;
    const Nanos late_until = issued <= gap.start || gap.end - issued > longest_launch ? issued : gap.end;
    add_late_launch(piece.within({gap.start, late_until}), call.thread, late_until - gap.start);
    Part rest = is_copy ? Part::Sync : Part::Queued;
    if (gap.length() <= longest_hand_over) rest = Part::BetweenKernels;
    add_piece(piece.within({late_until, gap.end}), rest, events_->origins[gap_->next].place);
  }

  // Whether a graph that left no work in the trace was launched between the work before the gap and after it.
  [[nodiscard]] bool may_hide_graph() const {
    const RangeId before = events_->origins[gap_->next - 1].launch;
    const auto graph = std::ranges::lower_bound(
        events_->lost_graphs, before == no_range ? gap_->time.start : (*tree_)[before].time.start);
    return graph != events_->lost_graphs.end() &&
           *graph < (*tree_)[events_->origins[gap_->next].launch].time.start;
  }

  void add_late_launch(Interval piece, std::uint16_t thread, Nanos lateness) {
    if (const Nanos owed = std::min(lost_lead_, piece.length()); owed > 0) {
      const CpuRange& sync = (*tree_)[sync_];
      add_piece({piece.start, piece.start + owed}, Part::Sync,
                events_->index->places.at(sync.thread, sync.time.start));
      lost_lead_ -= owed;
      piece.start += owed;
    }
    add_sampled(piece, lateness <= longest_launch ? Part::Launch : Part::Cpu, thread);
  }

  void add_sampled(Interval piece, Part part, std::uint16_t thread) {
    const Nanos samples = std::clamp<Nanos>(piece.length() / min_sample, 1, max_samples);
    const Nanos step = piece.length() / samples;
    for (Nanos sample = 0; sample < samples && step > 0; ++sample) {
      const Nanos start = piece.start + (sample * step);
      const Interval time{start, sample + 1 == samples ? piece.end : start + step};
      add_piece(time, part, place_at(thread, time));
    }
  }

  // The backward pass's thread is in nothing until the thread that launched the work before it calls on it.
  PlaceId place_at(std::uint16_t thread, Interval time) {
    const Nanos middle = time.start + (time.length() / 2);
    Places& places = events_->index->places;
    const PlaceId place = places.at(thread, middle);
    const RangeId earlier = events_->origins[gap_->next - 1].launch;
    if (place != 0 || earlier == no_range || (*tree_)[earlier].thread == thread) return place;
    return places.at((*tree_)[earlier].thread, middle);
  }

  void add_piece(Interval time, Part part, PlaceId place) {
    if (time.length() > 0) segments_->push_back({time, gap_->next, place, part});
  }

  const GpuEvents* events_;
  const CallTree* tree_;
  std::vector<Segment>* segments_;
  IntervalSet loader_;
  std::uint16_t loader_thread_ = 0;
  std::vector<RangeId> syncs_;
  std::size_t next_sync_ = 0;
  RangeId sync_ = no_range;
  Nanos lost_lead_ = 0;
  const Gap* gap_ = nullptr;
};

}  // namespace

void add_idle_segments(const GpuEvents& events, std::span<const Gap> gaps, std::vector<Segment>& segments) {
  IdleAttributor attributor{events, segments};
  for (const Gap& gap : gaps) attributor.add(gap);
}

}  // namespace gpusol::profiling
