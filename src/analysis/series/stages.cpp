#include "analysis/series/stages.hpp"

#include <ranges>
#include <utility>

#include "base/number_format.hpp"

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// A start-up is judged once this many cycles or this much work have followed it.
constexpr std::size_t max_opening_cycles = 12;
constexpr Seconds max_opening_work = 60s;
constexpr std::size_t max_warm_up_cycles = 8;
constexpr Seconds max_warm_up_work = 10s;

// Less than any process that uses a GPU holds.
constexpr double context_bytes = 200 * mebibyte;

// Fewer gaps than this are no pattern.
constexpr std::size_t min_recurring_gaps = 3;
constexpr Seconds long_gap = 750ms;

// One sample of a slow log is a moment, and says nothing of the minutes around it.
bool is_sustained(const GpuStats& stretch) { return stretch.samples >= 3 || stretch.sample_length() <= 5s; }

bool is_long(const GpuStats& stretch, const Thresholds& limits) {
  return stretch.covered.count() >= limits.idle_s && is_sustained(stretch);
}

// The job writes while the GPU rests, and not while it works.
bool writes_checkpoint(const GpuStats& work, const GpuStats& idle) {
  const double written = idle.mean(signal::StorageWritten).value_or(0);
  return idle.mean(signal::JobCores) && written >= 10e6 &&
         idle.total(signal::StorageWritten) >= 2 * work.total(signal::StorageWritten);
}

}  // namespace

void StageTotals::add(const GpuStats& stretch) {
  if (stretch.empty()) return;
  stats.add(stretch);
  if (!spans.empty() && std::chrono::abs(stretch.span.from - spans.back().to) < stretch.sample_length() / 2) {
    spans.back().add(stretch.span);
  } else if (++count <= max_spans) {
    spans.push_back(stretch.span);
  }
}

void StageSplitter::add(const GpuSample& sample, const StageSigns& signs, const Thresholds& limits) {
  if (signs.has_new_holder) end_job();
  open_.steps += signs.steps;
  // A sample that does not show whether the GPU worked goes with those before it. Busy time can trail a job's
  // end.
  const bool is_freed = job_memory_ > gibibyte && signs.memory_bytes.value_or(gibibyte) < context_bytes;
  if (is_freed || signs.is_idle.value_or(!open_.idle.empty())) {
    open_.idle.add(sample);
    return;
  }
  if (!open_.idle.empty()) end_idleness(limits);
  if (const double held = signs.memory_bytes.value_or(0); held > (1.01 * job_memory_) + (32 * mebibyte)) {
    job_memory_ = held;
    if (is_opening_) drop_loading(limits);
  }
  open_.work.add(sample);
  job_steps_ += signs.steps;
}

// A job that frees its cache between steps keeps at least its context.
bool StageSplitter::job_has_left() const {
  const double held = open_.idle.signals[signal::MemoryUsed].min().value_or(job_memory_);
  return held < 0.1 * job_memory_ && (open_.idle.covered >= 10s || held < context_bytes);
}

void StageSplitter::end_idleness(const Thresholds& limits) {
  if (job_has_left()) {
    end_job();
  } else if (is_long(open_.idle, limits)) {
    end_work(Stage::Idle);
  } else if (open_.work.empty()) {
    add_start_up(std::exchange(open_, {}).idle);
  } else if (!is_opening_) {
    keep(std::exchange(open_, {}));
  } else {
    opening_.push_back(std::exchange(open_, {}));
    if (opening_.size() == max_opening_cycles || opening_work().covered >= max_opening_work) end_opening();
  }
}

// The open idle stretch goes to that stage.
void StageSplitter::end_work(Stage stage) {
  if (!open_.work.empty() || !opening_.empty()) end_opening();
  stages()[Stage::Steady].stats.add(open_.work);
  stages()[stage].add(open_.idle);
  open_ = {};
}

void StageSplitter::add_start_up(const GpuStats& stretch) {
  stages()[Stage::StartUp].add(stretch);
  if (stages().restarts.count > 0) stages().restarts.stats.add(stretch);
}

void StageSplitter::end_job() {
  if (!open_.idle.empty()) {
    stages().restarts.stats.add(open_.idle);
    ++stages().restarts.count;
  }
  end_work(Stage::Idle);
  if (keeps_ == Keeps::LastJob) *this = StageSplitter{keeps_};
  is_opening_ = true;
  job_memory_ = job_steps_ = 0;
}

GpuStats StageSplitter::opening_work() const {
  GpuStats work = open_.work;
  for (const Cycle& cycle : opening_) work.add(cycle.work);
  return work;
}

// Light work while memory fills, before any step, is the copying of a model's weights.
void StageSplitter::drop_loading(const Thresholds& limits) {
  GpuStats all = opening_work();
  if (job_steps_ > 1 || all.covered >= 5s) return;
  for (const Cycle& cycle : opening_) all.add(cycle.idle);
  if (all.mean(signal::Busy).value_or(100) >= limits.working_busy_pct) return;
  opening_.push_back(std::exchange(open_, {}));
  drop_warm_up(opening_.size());
}

void StageSplitter::drop_warm_up(std::size_t cycles) {
  for (const Cycle& cycle : opening_ | std::views::take(cycles)) {
    add_start_up(cycle.work);
    add_start_up(cycle.idle);
  }
  opening_.erase(opening_.begin(), opening_.begin() + static_cast<std::ptrdiff_t>(cycles));
}

// Warm-up lasts up to the last early rest that is unlike what follows it: one after a blip of loading, or
// a compilation after the first step.
std::size_t StageSplitter::warm_up_cycles() const {
  GpuStats later_work = open_.work;
  Seconds later_rest{};
  Seconds longest_rest{};
  std::size_t later_gaps = 0;
  Seconds work_so_far = opening_work().covered - open_.work.covered;
  for (std::size_t count = opening_.size(); count > 0; --count) {
    const auto& [work, idle, steps] = opening_[count - 1];
    // After seconds of work, it could be the first of several checkpoints.
    const Seconds usual_rest = work_so_far > 3s
                                   ? longest_rest
                                   : later_rest / static_cast<double>(std::max<std::size_t>(later_gaps, 1));
    const bool dwarfs_gaps = later_gaps == 0 || (idle.covered >= 1s && idle.covered >= 3 * usual_rest);
    const bool much_follows = later_gaps >= min_recurring_gaps || later_work.covered >= 4 * work.covered;
    if (count <= max_warm_up_cycles && work_so_far <= max_warm_up_work &&
        idle.covered >= 0.6 * work.covered && dwarfs_gaps && much_follows)
      return count;
    if (!later_work.empty()) {
      later_rest += idle.covered;
      longest_rest = std::max(longest_rest, idle.covered);
      ++later_gaps;
    }
    later_work.add(work);
    work_so_far -= work.covered;
  }
  return 0;
}

void StageSplitter::end_opening() {
  drop_warm_up(warm_up_cycles());
  for (const Cycle& cycle : std::exchange(opening_, {})) keep(cycle);
  is_opening_ = false;
}

// A gap comes between steps. A pause comes after many of them, or is far longer than the gaps.
bool StageSplitter::is_pause(const Cycle& cycle) const {
  const auto& [work, idle, steps] = cycle;
  if (idle.covered < 2s || !is_sustained(idle)) return false;
  const bool follows_long_work = work.covered >= std::max<Seconds>(30s, 3 * idle.sample_length()) ||
                                 work.covered >= std::max<Seconds>(10s, 3 * idle.covered);
  // A loader's workers deliver in bursts of as many steps as there are workers.
  const bool follows_many_steps = unbroken_steps_ >= 20;
  const std::size_t gaps = stages_.empty() ? 0 : stages_.front().gaps;
  const bool dwarfs_gaps = gaps >= min_recurring_gaps && idle.covered * gaps >= 10 * gap_time_;
  return follows_long_work || follows_many_steps || dwarfs_gaps || writes_checkpoint(work, idle);
}

void StageSplitter::keep(const Cycle& cycle) {
  GpuStats& steady = stages()[Stage::Steady].stats;
  steady.add(cycle.work);
  unbroken_steps_ += cycle.steps;
  if (is_pause(cycle)) {
    stages()[Stage::Pause].add(cycle.idle);
  } else if (cycle.idle.covered < long_gap || long_gaps_recur_) {
    keep_gap(cycle.idle);
  } else {
    long_gaps_.push_back(cycle.idle);
    long_gaps_recur_ = long_gaps_.size() == min_recurring_gaps;
    if (long_gaps_recur_) {
      for (const GpuStats& gap : std::exchange(long_gaps_, {})) keep_gap(gap);
    }
  }
  if (cycle.idle.covered >= 1s) unbroken_steps_ = 0;
}

void StageSplitter::keep_gap(const GpuStats& gap) {
  stages()[Stage::Steady].stats.add(gap);
  ++stages().gaps;
  gap_time_ += gap.covered;
}

Stages StageSplitter::finish(const Thresholds& limits) && {
  if (keeps_ == Keeps::LastJob && job_has_left()) end_job();
  const bool has_worked = !opening_work().empty() || !stages()[Stage::Steady].stats.empty();
  end_work(!has_worked || is_long(open_.idle, limits) ? Stage::Idle : Stage::End);
  const Seconds usual_gap = gap_time_ / static_cast<double>(std::max<std::size_t>(stages().gaps, 1));
  for (const GpuStats& gap : long_gaps_) {
    if (gap.covered >= 3 * usual_gap && is_sustained(gap)) {
      stages()[Stage::Pause].add(gap);
    } else {
      keep_gap(gap);
    }
  }
  std::ranges::sort(stages()[Stage::Pause].spans, {}, &Span::from);
  if (StageTotals& steady = stages()[Stage::Steady]; !steady.stats.empty()) {
    steady.count = 1;
    steady.spans = {steady.stats.span};
  }
  return std::move(stages());
}

}  // namespace gpusol
