#include "sources/live/host/tree_memory.hpp"

#include <ranges>

#include "model/metric.hpp"

namespace gpusol {

void TreeMemory::measure(const ProcessTable& table, const ResidentSizes& now) {
  const Deadline start = steady_now();
  measured_ = now;
  measured_bytes_ = 0.0;
  for (const auto& [pid, resident] : now) {
    const Reading share = KernelFile{table.path(pid, "smaps_rollup")}.number("Pss:").times(kibibyte);
    // A process that has ended meanwhile holds nothing.
    const auto stat =
        share ? std::nullopt : parse_process_stat(read_file(table.path(pid, "stat")).value_or(""));
    if (share || (stat && stat->rss_bytes > 0)) measured_bytes_ = measured_bytes_ + share;
  }
  // This keeps the cost under 1% of a core.
  earliest_ = steady_now() + (100 * (steady_now() - start));
  latest_ = std::max(earliest_, steady_now() + std::chrono::seconds{10});
}

Reading TreeMemory::read(const ProcessTable& table, const ResidentSizes& now) {
  if (now.size() == 1) {
    measured_.clear();
    return now.begin()->second;
  }
  const bool has_changed = !std::ranges::equal(now | std::views::keys, measured_ | std::views::keys);
  if (measured_.empty() || steady_now() >= (has_changed ? earliest_ : latest_)) measure(table, now);
  // A process that was forked since then has brought no pages of its own.
  Reading bytes = measured_bytes_;
  for (const auto& [pid, resident] : now) {
    if (const auto before = measured_.find(pid); before != measured_.end())
      bytes = bytes + (resident - before->second);
  }
  return plausible(bytes, Unit::Bytes);
}

}  // namespace gpusol
