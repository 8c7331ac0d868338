#include "sources/logs/round_size.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/statistics.hpp"
#include "model/catalogue.hpp"

namespace gpusol {
namespace {

using Rows = std::deque<Row>;

constexpr std::size_t largest_round = 32;

std::optional<Seconds> step_before(const Rows& rows, std::size_t position) {
  return step_between(rows[position - 1], rows[position]);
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

bool has_slow_figures(const Rows& rows) {
  return std::ranges::any_of(
      rows, [](const Row& row) { return row.readings.memory_used_bytes || row.readings.temperature_c; });
}

// A row is far more like its own GPU's last than like its neighbour.
std::size_t period_of_values(const Rows& rows) {
  const bool goes_by_busy = !has_slow_figures(rows);
  const auto mean_unlikeness = [&](std::size_t lag) {
    double sum = 0;
    for (std::size_t at = lag; at < rows.size(); ++at) {
      sum += unlikeness(rows[at], rows[at - lag]);
      if (goes_by_busy)
        sum += std::abs((rows[at].readings.busy_pct - rows[at - lag].readings.busy_pct).value_or(0)) / 100;
    }
    return sum / static_cast<double>(rows.size() - lag);
  };
  std::size_t period = 1;
  for (std::size_t lag = 2; lag <= 16 && lag * 3 <= rows.size(); ++lag) {
    if (mean_unlikeness(lag) * 4 < mean_unlikeness(period)) period = lag;
  }
  return period;
}

// The lengths of the runs of rows that share a time, without the first and the last, which may be incomplete.
// Empty unless the times are whole seconds that follow each other, which may be coarser than the samples.
std::vector<std::size_t> rows_in_each_second(const Rows& rows) {
  std::vector<std::size_t> runs;
  std::size_t longer_steps = 0;
  for (std::size_t at = 1; at < rows.size(); ++at) {
    const double step = step_before(rows, at).value_or(Seconds{}).count();
    if (step != std::floor(step)) return {};
    if (step > 0) runs.push_back(0);
    if (!runs.empty()) ++runs.back();
    longer_steps += step > 1 ? 1 : 0;
  }
  if (runs.size() < 4 || longer_steps * 2 > runs.size()) return {};
  runs.pop_back();
  return runs;
}

// One GPU's values change between any two rows. Those of twins change only with the time, and GPUs that
// differ do so in every row.
bool changes_like_one_gpu(const Rows& rows, std::size_t rows_in_second) {
  const auto changes = [&](std::size_t lag, bool within_second) {
    std::size_t count = 0;
    for (std::size_t at = lag; at < rows.size(); ++at) {
      if (!within_second || step_before(rows, at) == Seconds::zero())
        count += unlikeness(rows[at], rows[at - lag]) > 0 ? 1 : 0;
    }
    return count;
  };
  return changes(1, true) > 0 && changes(1, false) < changes(rows_in_second, false);
}

// Each second has whole rounds, so the size of a round divides every second's count of rows.
std::optional<std::size_t> size_under_coarse_times(const Rows& rows) {
  const auto runs = rows_in_each_second(rows);
  if (runs.empty() || std::ranges::max(runs) == 1) return std::nullopt;
  const std::size_t usual = median(runs);
  const bool is_regular = std::ranges::count(runs, usual) * 20 >= std::ssize(runs) * 19;
  const std::size_t period = has_slow_figures(rows) ? period_of_values(rows) : 1;
  if (period > 1 && (period < usual || !is_regular)) return period;
  if (is_regular) return changes_like_one_gpu(rows, usual) ? std::optional{1UZ} : std::nullopt;
  const std::size_t divisor =
      std::ranges::fold_left(runs, 0UZ, [](std::size_t a, std::size_t b) { return std::gcd(a, b); });
  const bool is_steady = quantile(runs, 0.9) <= quantile(runs, 0.1) + (2 * divisor);
  return is_steady || has_slow_figures(rows) ? std::optional{divisor} : std::nullopt;
}

}  // namespace

std::optional<Seconds> step_between(const Row& before, const Row& after) {
  if (!before.stamp || !after.stamp) return std::nullopt;
  return std::chrono::abs(after.stamp->time - before.stamp->time);
}

double unlikeness(const Row& left, const Row& right) {
  if (left.unreadable || right.unreadable) return 0;
  const auto differ = [&](GpuField field) {
    return std::abs((left.readings.*field - right.readings.*field).value_or(0));
  };
  const double memory = differ(&GpuReadings::memory_used_bytes) + differ(&GpuReadings::memory_total_bytes);
  // GPUs that do the same work differ by a few MiB, which a ramp at the start would else outweigh.
  return (memory > 0 ? 0.1 + (memory / gibibyte) : 0) + (differ(&GpuReadings::temperature_c) / 10) +
         (left.name == right.name ? 0 : 100);
}

Result<RoundSize> find_round_size(const Rows& rows, std::optional<std::size_t> given) {
  const auto cadence = cadence_of_times(rows);
  const auto between_headers = usual_run(rows, [&](std::size_t at) { return rows[at].starts_round; });
  const bool has_many_headers = std::ranges::count(rows, true, &Row::starts_round) > 3;
  std::size_t timed = 0;
  std::size_t simultaneous = 0;
  for (std::size_t at = 1; at < rows.size(); ++at) {
    const auto step = step_before(rows, at);
    timed += step ? 1 : 0;
    simultaneous += step && *step < Seconds{0.005} ? 1 : 0;
  }
  const bool rows_are_apart = timed > 0 && simultaneous * 10 <= timed;
  const bool one_time_for_all = simultaneous == timed;
  const auto of = [&](std::size_t gpus) {
    return RoundSize{gpus, cadence && cadence->size == gpus ? cadence->pause : std::nullopt, timed > 0};
  };

  if (given) return of(*given);
  if (const auto coarse = between_headers && has_many_headers ? std::nullopt : size_under_coarse_times(rows))
    return of(*coarse);
  if (between_headers && has_many_headers && (!cadence || cadence->size % *between_headers == 0))
    return of(*between_headers);
  if (cadence) return of(cadence->size);
  if (between_headers && !rows_are_apart) return of(*between_headers);
  if (rows_are_apart) return of(1);
  if (timed > 0 && one_time_for_all && rows.size() <= 16) return of(rows.size());
  if (one_time_for_all || has_slow_figures(rows)) return of(period_of_values(rows));
  return failure(
      "it has no GPU column, and its rows share times in no regular way. Name the column with "
      "--map COLUMN=gpu, or give the number of GPUs with --gpus-per-sample");
}

}  // namespace gpusol
