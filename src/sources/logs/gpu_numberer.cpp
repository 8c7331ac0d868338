#include "sources/logs/gpu_numberer.hpp"

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"
#include "model/catalogue.hpp"

namespace gpusol {
namespace {

using Rows = std::deque<Row>;

constexpr std::size_t largest_round = 32;
constexpr std::size_t rows_to_judge = 512;

std::optional<Seconds> step_before(const Rows& rows, std::size_t position) {
  const auto& before = rows[position - 1].stamp;
  const auto& after = rows[position].stamp;
  if (!before || !after) return std::nullopt;
  return std::chrono::abs(after->time - before->time);
}

// The length that most runs of rows have, where `ends_run(position)` tells the runs apart. The first
// and last run may be incomplete, so they are only asked when there is no other.
std::optional<std::size_t> usual_run(const Rows& rows, const auto& ends_run) {
  std::vector<std::size_t> runs{1};
  for (std::size_t position = 1; position < rows.size(); ++position) {
    if (ends_run(position)) runs.push_back(0);
    ++runs.back();
  }
  if (runs.size() == 1) return std::nullopt;
  if (runs.size() > 2) {
    runs.pop_back();
    runs.erase(runs.begin());
  }
  const std::size_t usual = median(runs);
  if (usual > largest_round || std::ranges::count(runs, usual) * 3 < std::ssize(runs) * 2)
    return std::nullopt;
  return usual;
}

struct Cadence {
  std::size_t size;
  std::optional<Seconds> pause;
};

// nvidia-smi reads all GPUs in a burst and then sleeps, so steps within a round are far shorter.
std::optional<Cadence> cadence_of_times(const Rows& rows) {
  for (std::size_t size = 2; size <= largest_round && size < rows.size(); ++size) {
    // The step that is longest in each stretch of `size` rows would be the pause.
    std::vector<Seconds> longest;
    std::vector<Seconds> second_longest;
    for (std::size_t start = 1; start + size <= rows.size(); start += size) {
      std::vector<Seconds> steps;
      for (auto at = start; at < start + size; ++at)
        steps.push_back(step_before(rows, at).value_or(Seconds{}));
      std::ranges::sort(steps, std::greater{});
      longest.push_back(steps[0]);
      second_longest.push_back(steps[1]);
    }
    const Seconds pause = median(longest);
    const Seconds within = median(second_longest);
    // One call does not take a second for each GPU: such rows are samples, taken in bursts.
    if (pause <= within * 3 || pause < Seconds{0.005} || within > Seconds{0.5}) continue;
    const Seconds threshold = std::min((pause + within) / 2, (within * 3) + Seconds{0.5});
    if (usual_run(rows, [&](std::size_t at) { return step_before(rows, at) > threshold; }) == size) {
      return Cadence{.size = size, .pause = threshold};
    }
  }
  return std::nullopt;
}

// Memory and temperature change slowly, so a row is far more like its own GPU's last than its neighbour.
std::size_t period_of_values(const Rows& rows) {
  const auto unlikeness = [&](std::size_t lag) {
    double sum = 0;
    for (std::size_t at = lag; at < rows.size(); ++at) {
      const auto differ = [&](GpuField field) {
        return std::abs((rows[at].readings.*field).value_or(0) -
                        (rows[at - lag].readings.*field).value_or(0));
      };
      sum += (differ(&GpuReadings::memory_used_bytes) + differ(&GpuReadings::memory_total_bytes)) / gibibyte;
      sum += (differ(&GpuReadings::temperature_c) / 10) + (rows[at].name == rows[at - lag].name ? 0 : 100);
    }
    return sum / static_cast<double>(rows.size() - lag);
  };
  std::size_t period = 1;
  for (std::size_t lag = 2; lag <= 16 && lag * 3 <= rows.size(); ++lag) {
    if (unlikeness(lag) * 4 < unlikeness(period)) period = lag;
  }
  return period;
}

}  // namespace

Result<> GpuNumberer::fill(std::size_t count) {
  while (ahead_.size() < count && !at_end_) {
    const auto found = rows_->next(ahead_.emplace_back());
    if (!found) return error_of(found);
    at_end_ = !*found;
    if (at_end_) ahead_.pop_back();
  }
  return {};
}

Result<> GpuNumberer::find_round_size() {
  if (auto filled = fill(rows_to_judge); !filled) return filled;
  const auto cadence = cadence_of_times(ahead_);
  const auto between_headers = usual_run(ahead_, [this](std::size_t at) { return ahead_[at].starts_round; });
  std::size_t timed = 0;
  std::size_t simultaneous = 0;
  for (std::size_t at = 1; at < ahead_.size(); ++at) {
    const auto step = step_before(ahead_, at);
    timed += step ? 1 : 0;
    simultaneous += step && *step < Seconds{0.005} ? 1 : 0;
  }
  const bool rows_are_apart = timed > 0 && simultaneous * 10 <= timed;
  const bool one_time_for_all = simultaneous == timed;

  if (given_ || cadence) {
    size_ = given_ ? *given_ : cadence->size;
    if (cadence && cadence->size == size_) pause_ = cadence->pause;
  } else if (between_headers &&
             (!rows_are_apart || std::ranges::count(ahead_, true, &Row::starts_round) > 3)) {
    size_ = *between_headers;
  } else if (rows_are_apart) {
    size_ = 1;
  } else if (timed > 0 && one_time_for_all && ahead_.size() <= largest_round) {
    size_ = ahead_.size();
  } else if (one_time_for_all) {
    size_ = period_of_values(ahead_);
  } else {
    return failure(
        "it has no GPU column, and its rows share times in no regular way. Name the column with "
        "--map COLUMN=gpu, or give the number of GPUs with --gpus-per-sample");
  }
  if (!given_ && (size_ > 1 || timed == 0)) {
    issues_->note(
        "no-gpu-column",
        fmt::format("{} has no GPU column. Its rows were taken as {} (--gpus-per-sample).", issues_->source(),
                    size_ == 1 ? "one GPU" : fmt::format("{} GPUs in turn", size_)));
  }
  return {};
}

bool GpuNumberer::opens_round(std::size_t position) const {
  return ahead_[position].starts_round || (pause_ && step_before(ahead_, position) > *pause_);
}

// Drops rows until a whole round is in front. One lost row would else shift all later ones to
// other GPUs. A long step inside a round is only a slow call, if the next round opens where it should.
Result<> GpuNumberer::line_up_round() {
  for (;;) {
    if (auto filled = fill(size_ + 1); !filled) return filled;
    const auto in_front = std::min(size_, ahead_.size());
    const bool ends_well = ahead_.size() == size_ || (ahead_.size() > size_ && opens_round(size_));
    std::size_t cut = 1;
    while (cut < in_front && !(ends_well ? ahead_[cut].starts_round : opens_round(cut))) ++cut;
    if (cut >= in_front) return {};
    issues_->count(LeftOut::IncompleteRound, ahead_.front().line, cut);
    ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<std::ptrdiff_t>(cut));
  }
}

Result<bool> GpuNumberer::next(Row& row) {
  for (;;) {
    if (size_ > 1 && turn_ == 0) {
      if (const auto lined_up = line_up_round(); !lined_up) return error_of(lined_up);
    }
    if (!ahead_.empty()) {
      row = std::move(ahead_.front());
      ahead_.pop_front();
    } else if (auto found = at_end_ ? false : rows_->next(row); !found || !*found) {
      return found;
    }
    if (row.gpu.names_gpu()) return true;
    if (size_ == 0) {
      ahead_.push_front(row);
      if (const auto found = find_round_size(); !found) return error_of(found);
      continue;
    }
    row.gpu.index = static_cast<int>(turn_);
    row.starts_round = turn_ == 0;
    turn_ = (turn_ + 1) % size_;
    if (!row.unreadable) return true;
  }
}

}  // namespace gpusol
