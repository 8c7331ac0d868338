#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "sources/logs/assembler.hpp"
#include "store/frame_source.hpp"
#include "store/ledger.hpp"

namespace gpusol {

/// Gives each sample of a log the time that it stands for: the step since that GPU's sample before,
/// or the usual step where that was a gap or a jump of the clock.
class Pacer final : public FrameSource {
 public:
  /// `interval` spaces the samples of a log without times.
  Pacer(std::unique_ptr<RowReader> rows, Seconds interval, Ledger& ledger)
      : rounds_{std::move(rows)}, usual_step_{interval}, ledger_{&ledger} {}

  Result<bool> next(Frame& frame) override;

 private:
  struct Series {
    std::optional<Time> last;
    std::array<Seconds, 9> steps{};  ///< The latest ones, in a ring.
    std::size_t step_count = 0;
    Seconds zeros_for{};  ///< How long its counters have contradicted its busy time.
  };

  Result<bool> read_ahead();
  Result<> study_start();
  void learn_pace(std::vector<Seconds> forward, std::size_t repeated);
  [[nodiscard]] bool is_out_of_line(const Frame& frame);
  [[nodiscard]] Seconds usual_step(const Series& series) const;
  void set_time(Round& round);
  void set_intervals(Round& round);
  Seconds interval_of(Series& series, const Round& round, bool& after_gap);

  Assembler rounds_;
  Seconds usual_step_;
  Ledger* ledger_;
  std::deque<Round> ahead_;
  Round spare_;  ///< Frames go round, so that their memory is used again.
  bool started_ = false;
  bool at_end_ = false;
  Clock clock_ = Clock::Utc;
  bool coarse_times_ = false;  ///< Samples come faster than the times' last digit.
  std::unordered_map<std::string, Series> series_;
  std::unordered_map<std::string, Time::duration> shift_of_node_;
};

}  // namespace gpusol
