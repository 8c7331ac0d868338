#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "sources/logs/frame_assembler.hpp"
#include "sources/logs/options.hpp"
#include "sources/logs/sample_checks.hpp"
#include "store/frame_source.hpp"

namespace gpusol {

/// Gives each sample of a log the time that it stands for: the step since that GPU's sample before, or the
/// usual step where that was a gap or a jump of the clock. Samples with one time share their step. Its
/// frames can come from another thread, so it has its cache lines to itself.
class alignas(64) IntervalAssigner final : public FrameSource {
 public:
  /// `issues` must outlive it.
  IntervalAssigner(std::unique_ptr<RawFrameSource> rounds, const LogOptions& options, ReadIssues& issues)
      : rounds_{std::move(rounds)},
        is_interval_given_{options.interval_given},
        is_round_given_{options.gpus_per_round.has_value()},
        usual_step_{options.interval},
        long_step_{options.interval},
        issues_{&issues} {}

  /// At the end, it is an error if a GPU's samples stand for more time than the log spans.
  Result<bool> next(Frame& frame) override;

  /// Once there has been a frame: whether the log has a single time, and so no step of its own.
  [[nodiscard]] bool is_snapshot() const { return is_snapshot_; }

 private:
  struct Upcoming {
    Time time;        ///< As the log has it.
    double counters;  ///< Their sum, which stays the same only if they all do.
  };
  struct Series {
    std::vector<Upcoming> upcoming;  ///< Its samples in the frames that were read ahead.
    std::optional<Time> last;
    Time first;
    std::array<Seconds, 9> steps{};  ///< The latest ones, in a ring.
    std::size_t step_count = 0;
    std::size_t shares_left = 0;  ///< Samples to come that have the time of the last one.
    Seconds share{};
    Seconds covered{};
    double stale_counters = 0;
    SampleChecker checker;
    MixedGpuDetector detector;
  };

  bool read_ahead();
  void read_until(Time time, const auto& has_enough);
  Result<> examine_start();
  void learn_pace(const std::vector<Seconds>& forward, std::size_t repeated);
  [[nodiscard]] bool is_out_of_line(const RawFrame& round);
  [[nodiscard]] Time::duration shift_of(const Frame& frame) const;
  Result<> set_time(RawFrame& round);
  Result<> set_intervals(RawFrame& round, Time written);
  Seconds interval_of(Series& series, Time time, Time written, bool& after_gap);
  [[nodiscard]] bool is_gap(Series& series, Seconds step, Time written);
  void drop_stale_counters(Series& series, Gpu& gpu, Time written, std::uint64_t line);
  void prefetch_round(const RawFrame& round) const;
  Result<bool> finish();

  std::unique_ptr<RawFrameSource> rounds_;
  bool is_interval_given_, is_round_given_;
  Seconds usual_step_, long_step_;
  ReadIssues* issues_;
  std::deque<std::unique_ptr<RawFrame>> ahead_;
  std::vector<std::unique_ptr<RawFrame>> spare_;  ///< Frames go round, so that their memory is used again.
  std::size_t samples_ahead_ = 0;
  Result<bool> more_ = true;  ///< What the last read gave.
  bool started_ = false;
  bool is_snapshot_ = false;
  Clock clock_ = Clock::Utc;
  std::size_t repeats_ = 0;                      ///< Samples that had the time of the one before.
  std::vector<std::unique_ptr<Series>> series_;  ///< They stay in place while others are added.
  std::unordered_map<std::string, Time::duration> shift_of_node_;
};

}  // namespace gpusol
