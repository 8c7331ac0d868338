#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "analysis/series/signal_stats.hpp"
#include "analysis/usage/gpu_hours.hpp"
#include "analysis/usage/prices.hpp"
#include "model/gpu_holders.hpp"

namespace gpusol {

/// Whether a device works or has memory taken, so that somebody has it.
bool shows_use(const GpuReadings& readings);

/// The hours of one holder on one node's GPUs of one model.
struct LedgerEntry {
  /// Without GPUs or readings. Its id is empty for unallocated hours, and for those of no known owner.
  Workload holder;
  std::string node, gpu_model;
  GpuHours hours;
  Delivered compute, memory;
  Span span;  ///< Of its allocated hours.
};

/// The sum of some entries.
struct LedgerSum {
  GpuHours hours;
  Delivered compute, memory;
  Span span;

  void add(const LedgerEntry& entry, const Prices& prices);
  void add(const LedgerSum& other);

  /// What the hours cost, in their form. Nothing unless all their GPUs have a price.
  [[nodiscard]] std::optional<GpuHours> cost() const {
    return is_priced_ && hours.installed() > 0 ? std::optional{cost_} : std::nullopt;
  }

 private:
  GpuHours cost_;
  bool is_priced_ = true;
};

/// The one account of GPU-hours, from which every command takes its hours. Each hour is in exactly one entry,
/// so every grouping has the same total. Give it the frames as they come, and not periods made of them.
///
/// - A GPU or MIG slice is allocated while a workload holds it. Several holders have equal parts.
/// - Without a known holder, it is allocated to nobody in particular while it works or has memory taken.
/// - A gap in its data is unmeasured time of a scheduler's workload that held it on both sides. Nothing is
///   known of any other gap, which is left out of the installed hours.
class UsageLedger {
 public:
  struct Options {
    Span window{Time::min(), Time::max()};  ///< Only the time inside it counts.
    /// Has an entry for each GPU, with that GPU's id as the holder's, and so does not grow with the jobs.
    bool is_by_gpu = false;
  };

  UsageLedger() = default;
  explicit UsageLedger(const Options& options) : options_{options} {}

  /// Each GPU's frames in the order of time.
  void add(const Frame& frame);

  /// Calls `visit(const LedgerEntry&)` for each entry that has hours.
  void for_each_entry(const std::function<void(const LedgerEntry&)>& visit) const;

  [[nodiscard]] LedgerSum total(const Prices& prices) const;

  /// The sums by the name that `name_of` gives each entry.
  [[nodiscard]] std::map<std::string, LedgerSum> sums_by(
      const std::function<std::string(const LedgerEntry&)>& name_of, const Prices& prices) const;

  [[nodiscard]] const Span& span() const { return span_; }
  [[nodiscard]] Clock clock() const { return clock_; }

  /// Whether any frame said who held a GPU.
  [[nodiscard]] bool knows_holders() const { return knows_holders_; }

  /// The GPU-hours of the gaps that were left out.
  [[nodiscard]] double unseen_hours() const { return unseen_hours_; }

 private:
  struct Account {
    LedgerEntry entry;
    /// No holder, no work, and no reading that shows the GPU to be empty. These hours are unallocated if the
    /// source names holders at all, and else allocated.
    GpuHours undecided;
  };

  /// One holder's part of a GPU.
  struct Holding {
    std::size_t account;
    std::string holder;
    double share;
    bool is_scheduled;
  };

  struct GpuHistory {
    std::string id, node, label;
    GpuHistory* successor = nullptr;  ///< For `next_in_usual_order`.
    Time seen_until = Time::min();
    std::optional<std::size_t> unheld_account;
    std::vector<Holding> holdings;
  };

  class Booking;

  std::size_t account_for(const Frame& frame, const Gpu& gpu, const Workload* holder);
  GpuHistory& history_of(const Frame& frame, const Gpu& gpu);

  Options options_;
  std::deque<Account> accounts_;
  std::unordered_map<std::string, std::size_t> account_keys_;
  std::unordered_map<std::string, std::unique_ptr<GpuHistory>> histories_;  ///< By node and id.
  GpuHistory* last_history_ = nullptr;
  std::vector<Holding> earlier_holdings_;  ///< Of the GPU that is being booked.
  std::vector<std::pair<const Workload*, double>> present_;
  GpuHolders holders_;  ///< Of the frame that is being booked.
  Span span_;
  Clock clock_ = Clock::Utc;
  bool knows_holders_ = false;
  double unseen_hours_ = 0;
};

}  // namespace gpusol
