#include "analysis/series/stages.hpp"

#include <utility>

namespace gpusol {
namespace {

using namespace std::chrono_literals;

// One sample of a slow log is a moment, and says nothing of the minutes around it.
bool is_sustained(const GpuStats& stretch) { return stretch.samples >= 3 || stretch.sample_length() <= 5s; }

bool is_long(const GpuStats& stretch, const Thresholds& limits) {
  return stretch.covered.count() >= limits.idle_s && is_sustained(stretch);
}

}  // namespace

void StageTotals::add(const GpuStats& stretch) {
  if (stretch.empty()) return;
  stats.add(stretch);
  if (!spans.empty() && stretch.span.from - spans.back().to < stretch.sample_length() / 2) {
    spans.back().add(stretch.span);
  } else if (++count <= max_spans) {
    spans.push_back(stretch.span);
  }
}

void StageSplitter::add(const GpuSample& sample, Reading busy, const Thresholds& limits) {
  // A sample without busy time goes with those before it.
  if (busy ? *busy < limits.gap_busy_pct : !idle_.empty()) {
    idle_.add(sample);
    return;
  }
  if (!idle_.empty()) end_idleness(limits);
  stages_[Stage::Steady].stats.add(sample);
  last_work_ += sample.weight;
}

// The blips of loading a model, or a first step before a long compilation.
bool StageSplitter::was_warm_up(const Thresholds& limits) const {
  const GpuStats& work = stages_[Stage::Steady].stats;
  const bool only_blips = idle_stretches_ < 6 && !stages_[Stage::StartUp].stats.empty() &&
                          work.signals[signal::Busy].max().value_or(0) < limits.working_busy_pct;
  return work.covered < 10s && (only_blips || (idle_stretches_ == 0 && idle_.covered >= 10s));
}

// A gap comes between steps. A pause comes after many of them, or is far longer than the gaps.
bool StageSplitter::is_pause() const {
  if (idle_.covered < 3s || !is_sustained(idle_)) return false;
  const bool follows_long_work = last_work_ >= std::max<Seconds>(30s, 3 * idle_.sample_length()) ||
                                 last_work_ >= std::max<Seconds>(10s, 3 * idle_.covered);
  return follows_long_work || (idle_stretches_ >= 3 && idle_.covered * idle_stretches_ >= 10 * idle_time_);
}

void StageSplitter::end_idleness(const Thresholds& limits) {
  GpuStats& work = stages_[Stage::Steady].stats;
  const Reading min_held = idle_.signals[signal::MemoryUsed].min();
  const bool job_left = idle_.covered >= 10s && min_held &&
                        *min_held < 0.1 * work.signals[signal::MemoryUsed].max().value_or(0);
  if (is_long(idle_, limits) || job_left) {
    stages_[Stage::Idle].add(idle_);
  } else if (work.empty() || was_warm_up(limits)) {
    idle_stretches_ += work.empty() ? 0 : 1;
    idle_time_ += work.empty() ? Seconds{} : idle_.covered;
    stages_[Stage::StartUp].add(std::exchange(work, {}));
    stages_[Stage::StartUp].add(idle_);
    stages_.gaps = 0;
  } else {
    if (is_pause()) {
      stages_[Stage::Pause].add(idle_);
    } else {
      work.add(idle_);
      ++stages_.gaps;
    }
    ++idle_stretches_;
    idle_time_ += idle_.covered;
  }
  idle_ = {};
  last_work_ = {};
}

Stages StageSplitter::result(const Thresholds& limits) const {
  Stages stages = stages_;
  StageTotals& steady = stages[Stage::Steady];
  stages[steady.stats.empty() || is_long(idle_, limits) ? Stage::Idle : Stage::End].add(idle_);
  if (!steady.stats.empty()) {
    steady.count = 1;
    steady.spans = {steady.stats.span};
  }
  return stages;
}

}  // namespace gpusol
