#include "analysis/plan/demand_table.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "model/period_bucketer.hpp"

namespace gpusol::planning {
namespace {

constexpr std::chrono::days longest_gap{180};

}  // namespace

/// The frames of one stretch of time, with no gap of half a year in it.
struct DemandTable::Era {
  explicit Era(const DemandTable& table) : workloads{GroupBy::Workload, table.limits_}, table_{&table} {
    if (table.by_ != GroupBy::Workload) groups.emplace(table.by_, table.limits_);
  }

  [[nodiscard]] bool is_near(Time time) const {
    return covered == Seconds::zero() || (time > first_time_ - longest_gap && time < last_time + longest_gap);
  }

  void add(const Frame& frame) {
    if (covered == Seconds::zero()) first_time_ = last_time = frame.time;
    if (std::chrono::abs(frame.time - first_time_) > max_slots * slot_length) {
      is_cut_short = true;
      last_time = std::max(last_time, frame.time);
      return;
    }
    first_time_ = std::min(first_time_, frame.time);
    last_time = std::max(last_time, frame.time);
    covered = last_time - first_time_ + slot_length;
    ledger.add(frame);
    bucketer_.add(frame);
  }

  void finish() {
    bucketer_.finish();
    workloads.finish();
    if (groups) groups->finish();
    span.first = std::min(span.first, span.end);
  }

  GroupedDemand workloads;
  std::optional<GroupedDemand> groups;
  UsageLedger ledger;
  DataSpan span{.first = std::numeric_limits<Slot>::max()};
  Time last_time;
  Seconds covered{};
  bool is_cut_short = false, is_coarsened = false;

 private:
  void add_period(const Frame& period) {
    const double end = Seconds{period.time.time_since_epoch()} / slot_length;
    const double length = period.interval / slot_length;
    const Slot count = std::clamp<Slot>(std::llround(length), 1, 7 * slots_per_day);
    const Slot last = count > 1 ? std::llround(end) - 1 : static_cast<Slot>(std::floor(end - (length / 2)));
    Slot& node_end = node_ends_[period.node];
    // Samples come a little early or late, which must make neither gaps nor overlaps.
    const bool follows_on = node_end > 0 && length >= 1.4 && last - count <= node_end;
    const Slot first = std::max(node_end, follows_on ? node_end : last - count + 1);
    if (first > last) return;
    if (last / slots_per_day > (span.end - 1) / slots_per_day) limit_memory();
    span = {std::min(span.first, first), std::max(span.end, last + 1), period.clock == Clock::Utc};
    node_end = last + 1;
    workloads.add(period, first, node_end);
    if (!groups) return;
    groups->add(period, first, node_end);
    workloads.link(period, *groups);
  }

  void limit_memory() {
    const Slot ended = span.end - (node_stretch / slot_length);
    workloads.pack_ended(ended);
    if (groups) groups->pack_ended(ended);
    if (workloads.group_slots() + (groups ? groups->group_slots() : 0) <= table_->max_fine_slots_) return;
    is_coarsened = true;
    workloads.coarsen();
    if (groups) groups->coarsen();
  }

  const DemandTable* table_;
  Time first_time_;
  PeriodBucketer bucketer_{slot_length, [this](const Frame& period) { add_period(period); }};
  std::unordered_map<std::string, Slot> node_ends_;
};

DemandTable::DemandTable(GroupBy by, Thresholds limits, Slot max_fine_slots)
    : by_{by}, limits_{std::move(limits)}, max_fine_slots_{max_fine_slots} {
  eras_.push_back(std::make_unique<Era>(*this));
}

DemandTable::~DemandTable() = default;

// The later one counts once it has a day, since that is where the clock was set right.
void DemandTable::keep_best_era() {
  std::ranges::sort(eras_, std::greater{}, [](const auto& era) {
    return std::pair{std::min<Seconds>(era->covered, std::chrono::days{1}), era->last_time};
  });
  eras_.resize(1);
}

void DemandTable::add(const Frame& frame) {
  for (const auto& era : eras_) {
    if (!era->is_near(frame.time)) continue;
    era->add(frame);
    return;
  }
  has_stray_samples_ = true;
  keep_best_era();
  eras_.emplace_back(std::make_unique<Era>(*this))->add(frame);
}

void DemandTable::finish() {
  keep_best_era();
  eras_.front()->finish();
}

const std::map<std::string, Demand>& DemandTable::groups() const {
  const auto& groups = eras_.front()->groups;
  return groups ? groups->groups() : workloads();
}

const std::map<std::string, Demand>& DemandTable::workloads() const {
  return eras_.front()->workloads.groups();
}
const std::vector<Demand>& DemandTable::empty_nodes() const { return eras_.front()->workloads.empty_nodes(); }
const UsageLedger& DemandTable::ledger() const { return eras_.front()->ledger; }
DataSpan DemandTable::span() const { return eras_.front()->span; }
bool DemandTable::is_cut_short() const { return eras_.front()->is_cut_short; }
bool DemandTable::is_coarsened() const { return eras_.front()->is_coarsened; }

}  // namespace gpusol::planning
