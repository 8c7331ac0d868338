#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "sources/logs/frame_assembler.hpp"
#include "store/frame_source.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// Gives each sample of a log the time that it stands for: the step since that GPU's sample before,
/// or the usual step where that was a gap or a jump of the clock.
class IntervalAssigner final : public FrameSource {
 public:
  /// `interval` spaces the samples of a log without times.
  IntervalAssigner(std::unique_ptr<RowReader> rows, Seconds interval, ReadIssues& issues)
      : rounds_{std::move(rows)}, usual_step_{interval}, issues_{&issues} {}

  Result<bool> next(Frame& frame) override;

 private:
  struct Series {
    std::optional<Time> last;
    std::array<Seconds, 9> steps{};  ///< The latest ones, in a ring.
    std::size_t step_count = 0;
    Seconds zeros_for{};  ///< How long its counters have contradicted its busy time.
  };

  Result<bool> read_ahead();
  Result<> examine_start();
  void learn_pace(const std::vector<Seconds>& forward, std::size_t repeated);
  [[nodiscard]] bool is_out_of_line(const Frame& frame);
  [[nodiscard]] Seconds usual_step(const Series& series) const;
  void set_time(RawFrame& round);
  void set_intervals(RawFrame& round);
  Seconds interval_of(Series& series, const RawFrame& round, bool& after_gap);

  FrameAssembler rounds_;
  Seconds usual_step_;
  ReadIssues* issues_;
  std::deque<RawFrame> ahead_;
  RawFrame spare_;  ///< Frames go round, so that their memory is used again.
  bool started_ = false;
  bool at_end_ = false;
  Clock clock_ = Clock::Utc;
  bool coarse_times_ = false;  ///< Samples come faster than the times' last digit.
  std::unordered_map<std::string, Series> series_;
  std::unordered_map<std::string, Time::duration> shift_of_node_;
};

}  // namespace gpusol
