#include "sources/logs/process_summer.hpp"

#include <algorithm>

namespace gpusol {

void ProcessSummer::end_round() {
  for (Sum& sum : sums_) ready_.push_back(std::move(sum.row));
  sums_.clear();
}

void ProcessSummer::add(const Row& row) {
  constexpr std::chrono::milliseconds longest_listing{50};
  constexpr std::size_t most_in_round = 1024;
  auto sum = std::ranges::find(sums_, row.gpu, [](const Sum& each) { return each.row.gpu; });
  if (sum != sums_.end()) {
    const auto& first = sum->row.stamp;
    const bool is_later =
        first && row.stamp && std::chrono::abs(row.stamp->time - first->time) > longest_listing;
    // Without PIDs, only the time shows which rows belong together. A GPU's processes are listed in one
    // piece.
    const bool repeats = row.pid != 0 ? std::ranges::contains(sum->pids, row.pid) || sum->row.pid == 0
                                      : !row.stamp || sum->row.pid != 0;
    const bool gpu_returns = sum + 1 != sums_.end() && sums_.back().row.gpu.node == row.gpu.node;
    if (is_later || repeats || gpu_returns || row.starts_round || sum->pids.size() > most_in_round)
      end_round();
  } else if (sums_.size() > most_in_round) {
    end_round();
  }
  sum = std::ranges::find(sums_, row.gpu, [](const Sum& each) { return each.row.gpu; });
  if (sum == sums_.end()) {
    sums_.emplace_back(row, std::vector{row.pid});
    return;
  }
  sum->pids.push_back(row.pid);
  GpuReadings& total = sum->row.readings;
  for (const auto field :
       {&GpuReadings::busy_pct, &GpuReadings::memory_busy_pct, &GpuReadings::memory_used_bytes}) {
    total.*field = (total.*field + row.readings.*field).or_else(total.*field).or_else(row.readings.*field);
    // Processes that run at the same time count that time twice.
    if (field != &GpuReadings::memory_used_bytes && (total.*field).value_or(0) > 100) total.*field = 100.0;
  }
}

Result<bool> ProcessSummer::next(Row& row) {
  while (ready_.empty() && !at_end_) {
    auto found = rows_->next(row);
    if (!found) return found;
    if (*found && !row.of_process && sums_.empty()) return true;
    at_end_ = !*found;
    if (!at_end_ && row.of_process) {
      issues_->note("sum-of-processes",
                    "The log lists processes, so each GPU's figures are the sums over its processes.");
      add(row);
      continue;
    }
    end_round();
    if (!at_end_) ready_.push_back(row);
  }
  if (ready_.empty()) return false;
  row = std::move(ready_.front());
  ready_.pop_front();
  return true;
}

}  // namespace gpusol
