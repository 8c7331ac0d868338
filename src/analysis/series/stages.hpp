#pragma once

#include <optional>
#include <vector>

#include "analysis/series/signals.hpp"

namespace gpusol {

/// The parts of a run that can be told without marks.
enum class Stage : std::uint8_t { StartUp, Steady, Pause, Idle, End };
inline constexpr auto stage_names =
    std::to_array<std::string_view>({"start-up", "steady", "pause", "idle", "end"});

/// All the time that one GPU spent in one stage.
struct StageTotals {
  static constexpr std::size_t max_spans = 200;

  GpuStats stats;
  std::size_t count = 0;
  std::vector<Span> spans;  ///< The first of them.

  void add(const GpuStats& stretch);
};

struct Stages {
  std::array<StageTotals, stage_names.size()> parts;
  std::size_t gaps = 0;  ///< Idle stretches within the steady state.
  StageTotals restarts;  ///< From each job's last work to the steady state of the next. It has no spans.

  StageTotals& operator[](Stage stage) { return parts.at(static_cast<std::size_t>(stage)); }
  const StageTotals& operator[](Stage stage) const { return parts.at(static_cast<std::size_t>(stage)); }
};

/// What tells which stage a sample belongs to.
struct StageSigns {
  std::optional<bool> is_idle;  ///< Nothing when the sample does not show it.
  Reading memory_bytes;
  double steps = 0;             ///< That the job reported in it.
  bool has_new_holder = false;  ///< The workload that held the GPU has given way to another.
};

/// Sorts one GPU's samples into stages as they come, so that the result does not depend on the
/// run's length. Each idle stretch is judged when it ends, but for a job's first few, which wait for
/// what follows them. docs/findings.md has the method.
class StageSplitter {
 public:
  enum class Keeps : std::uint8_t { AllJobs, LastJob };

  explicit StageSplitter(Keeps keeps = Keeps::AllJobs) : keeps_{keeps} {}

  void add(const GpuSample& sample, const StageSigns& signs, const Thresholds& limits);

  /// With the stretch that is still open.
  [[nodiscard]] Stages result(const Thresholds& limits) const { return StageSplitter{*this}.finish(limits); }

 private:
  /// A stretch of work, and the idleness after it.
  struct Cycle {
    GpuStats work, idle;
    double steps = 0;
  };

  Stages& stages() { return stages_.empty() ? stages_.emplace_back() : stages_.front(); }
  void end_idleness(const Thresholds& limits);
  void end_work(Stage stage);
  void end_job();
  void add_start_up(const GpuStats& stretch);
  void end_opening();
  void drop_loading(const Thresholds& limits);
  void drop_warm_up(std::size_t cycles);
  void keep(const Cycle& cycle);
  void keep_gap(const GpuStats& gap);
  Stages finish(const Thresholds& limits) &&;
  [[nodiscard]] bool job_has_left() const;
  [[nodiscard]] GpuStats opening_work() const;
  [[nodiscard]] std::size_t warm_up_cycles() const;
  [[nodiscard]] bool is_pause(const Cycle& cycle) const;

  Keeps keeps_;
  std::vector<Stages> stages_;  ///< One, from when the first stretch ends. It is most of a GPU's memory.
  Cycle open_;
  bool is_opening_ = true;      ///< It is not yet known where this job's start-up ends.
  std::vector<Cycle> opening_;  ///< The cycles until then.
  double job_memory_ = 0;       ///< About the most that it held while it worked.
  double job_steps_ = 0;
  double unbroken_steps_ = 0;        ///< Since the GPU last rested for a second.
  std::vector<GpuStats> long_gaps_;  ///< The first two. They are pauses unless a third comes.
  bool long_gaps_recur_ = false;
  Seconds gap_time_{};
};

}  // namespace gpusol
