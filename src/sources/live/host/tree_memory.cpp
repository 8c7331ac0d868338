#include "sources/live/host/tree_memory.hpp"

#include <cmath>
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
  measured_at_ = steady_now();
  took_ = measured_at_ - start;
}

bool TreeMemory::is_due(const ResidentSizes& now, double faulted_bytes) const {
  using namespace std::chrono_literals;
  const Seconds age = steady_now() - measured_at_;
  // Measuring takes at most 1% of a core while processes come and go, and otherwise a tenth of that.
  if (!std::ranges::equal(now | std::views::keys, measured_ | std::views::keys)) return age >= 100 * took_;
  // Following the resident sizes goes wrong when a shared page is mapped or freed by one process, which moves
  // them, and when it is written and so becomes two, which takes a fault.
  double unsure_bytes = faulted_bytes - faulted_by_then_bytes_;
  for (const auto& [pid, resident] : now) unsure_bytes += std::abs(resident - measured_.at(pid));
  return age >= std::max<Seconds>(1000 * took_, unsure_bytes > 64 * mebibyte ? 10s : 10min);
}

Reading TreeMemory::read(const ProcessTable& table, const ResidentSizes& now, double faulted_bytes) {
  if (now.size() == 1) {
    measured_.clear();
    return now.begin()->second;
  }
  if (measured_.empty() || is_due(now, faulted_bytes)) {
    measure(table, now);
    faulted_by_then_bytes_ = faulted_bytes;
  }
  // A process that was forked since then has brought no pages of its own.
  Reading bytes = measured_bytes_;
  for (const auto& [pid, resident] : now) {
    if (const auto before = measured_.find(pid); before != measured_.end())
      bytes = bytes + (resident - before->second);
  }
  return plausible(bytes, Unit::Bytes);
}

}  // namespace gpusol
