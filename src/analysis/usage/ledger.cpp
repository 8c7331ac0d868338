#include "analysis/usage/ledger.hpp"

#include <fmt/format.h>

#include "analysis/series/usual_order.hpp"
#include "base/number_format.hpp"
#include "base/strings.hpp"
#include "model/catalogue.hpp"
#include "model/mig.hpp"
#include "model/period.hpp"

namespace gpusol {
namespace {

double hours_in(Seconds span) { return span.count() / 3600; }

}  // namespace

bool shows_use(const GpuReadings& readings) {
  return readings.busy_pct.value_or(0) >= 1 || readings.memory_used_bytes.value_or(0) > gibibyte;
}

void LedgerSum::add(const LedgerEntry& entry, const Prices& prices) {
  hours.add(entry.hours);
  compute.add(entry.compute);
  memory.add(entry.memory);
  span.add(entry.span);
  const Reading price = prices.of(entry.gpu_model);
  is_priced_ = is_priced_ && price;
  cost_.add(entry.hours, price.value_or(0));
}

void LedgerSum::add(const LedgerSum& other) {
  hours.add(other.hours);
  compute.add(other.compute);
  memory.add(other.memory);
  span.add(other.span);
  is_priced_ = is_priced_ && other.is_priced_;
  cost_.add(other.cost_);
}

/// One GPU's sample, as it is entered.
class UsageLedger::Booking {
 public:
  Booking(UsageLedger& ledger, const Frame& frame, std::size_t position, GpuHistory& history)
      : ledger_{&ledger},
        frame_{&frame},
        gpu_{&frame.gpus[position]},
        holders_{ledger.holders_.of(position)},
        history_{&history} {}

  void enter() {
    const Gpu& gpu = *gpu_;
    const Span whole{frame_->time - to_duration(gpu.interval), frame_->time};
    span_ = whole.within(ledger_->options_.window);
    hours_ = hours_in(span_.length());
    if (hours_ > 0) ledger_->span_.add(span_);
    std::swap(history_->holdings, ledger_->earlier_holdings_);
    history_->holdings.clear();
    if (history_->label != gpu.label) history_->unheld_account.reset();
    history_->label = gpu.label;

    if (is_booked_by_slice()) {
      double rest = 1;
      for (const Slice& slice : gpu.slices) {
        const double share = std::min(rest, share_of_card(gpu, slice));
        enter_device(slice, share);
        rest -= share;
      }
      unheld().entry.hours.unallocated += rest * hours_;
    } else {
      enter_device(gpu, 1);
    }
    // Samples come a little early or late, which is no gap.
    if (history_->seen_until != Time::min() && whole.from - history_->seen_until > gpu.interval / 2)
      enter_gap(Span{history_->seen_until, whole.from}.within(ledger_->options_.window));
    history_->seen_until = whole.to;
  }

 private:
  // A holder whose slice is not known has a part of the whole card.
  [[nodiscard]] bool is_booked_by_slice() const {
    const auto lacks_slice = [&](std::size_t holder) { return frame_->workloads[holder].slices.empty(); };
    return !gpu_->slices.empty() && std::ranges::none_of(holders_, lacks_slice) &&
           (!gpu_->readings.busy_pct ||
            std::ranges::all_of(gpu_->slices, [](const Slice& own) { return bool{own.readings.busy_pct}; }));
  }

  Account& unheld() {
    auto& known = history_->unheld_account;
    if (!known) known = ledger_->account_for(*frame_, *gpu_, nullptr);
    return ledger_->accounts_[known.value_or(0)];
  }

  Account& hold(const Workload& workload, double share) {
    const auto& earlier = ledger_->earlier_holdings_;
    const auto same = std::ranges::find(earlier, workload.id, &Holding::holder);
    const bool is_known =
        same != earlier.end() && (ledger_->options_.is_by_gpu ||
                                  ledger_->accounts_[same->account].entry.holder.label == workload.label);
    const std::size_t position = is_known ? same->account : ledger_->account_for(*frame_, *gpu_, &workload);
    history_->holdings.emplace_back(position, workload.id, share, !workload.scheduler.empty());
    Account& account = ledger_->accounts_[position];
    if (ledger_->options_.is_by_gpu) return account;
    // A job that has no process yet may lack these.
    for (const auto name : {&Workload::user, &Workload::name, &Workload::name_space}) {
      if ((account.entry.holder.*name).empty()) account.entry.holder.*name = workload.*name;
    }
    return account;
  }

  /// The share of the sample's time in which busy time was read.
  [[nodiscard]] double measured_share(const Device& device) const {
    if (!device.readings.busy_pct || gpu_->state != GpuState::Ok) return 0;
    const SubjectRollups* rollups = find_rollups(*frame_, Subject::Gpu, device.id);
    if (rollups == nullptr) return 1;
    const Seconds covered = rollups->columns[gpu_metric_index(&GpuReadings::busy_pct)].covered();
    return covered > Seconds::zero() && covered < gpu_->interval * 0.999 ? covered / gpu_->interval : 1;
  }

  /// `hours` were allocated, and `part` of the device's work in all of the sample falls into them.
  void enter_allocated(LedgerEntry& entry, const Device& device, double hours, double part) const {
    if (hours <= 0) return;
    const GpuReadings& r = device.readings;
    const double measured = measured_share(device);
    const double busy = measured * std::min(hours, part * hours_ * r.busy_pct.value_or(0) / 100);
    entry.hours.busy += busy;
    entry.hours.idle += (hours * measured) - busy;
    entry.hours.unmeasured += hours * (1 - measured);
    entry.span.add(span_);
    if (busy <= 0) return;
    for (const auto& [delivered, sol] :
         {std::pair{&entry.compute, r.compute_sol_pct}, {&entry.memory, r.memory_sol_pct}}) {
      if (sol) delivered->add({busy, busy * std::min(1.0, *sol / *r.busy_pct)});
    }
  }

  void enter_device(const Device& device, double size) {
    auto& present = ledger_->present_;
    present.clear();
    double held = 0;
    for (const std::size_t holder : holders_) {
      const Workload& workload = frame_->workloads[holder];
      if (&device != gpu_ && !std::ranges::contains(workload.slices, device.id)) continue;
      held += present.emplace_back(&workload, present_share(*frame_, workload)).second;
    }
    for (const auto& [workload, presence] : present) {
      const double share = size * presence / std::max(1.0, held);
      enter_allocated(hold(*workload, share).entry, device, share * hours_, size * presence / held);
    }
    if (present.empty()) {
      enter_unheld(device, size);
      return;
    }
    ledger_->knows_holders_ = true;
    if (held < 0.9999) unheld().entry.hours.unallocated += (1 - held) * size * hours_;
  }

  void enter_unheld(const Device& device, double size) {
    const GpuReadings& r = device.readings;
    Account& account = unheld();
    const double hours = size * hours_;
    if (shows_use(r)) {
      enter_allocated(account.entry, device, hours, size);
    } else if (r.memory_used_bytes) {
      account.entry.hours.unallocated += hours;
    } else if (measured_share(device) > 0) {
      account.undecided.add({.busy = *r.busy_pct, .idle = 100 - *r.busy_pct}, hours / 100);
    } else {
      account.undecided.unmeasured += hours;
    }
  }

  void enter_gap(const Span& gap) {
    const double hours = hours_in(gap.length());
    double rest = 1;
    for (const Holding& holding : history_->holdings) {
      if (hours <= 0 || !holding.is_scheduled ||
          !std::ranges::contains(ledger_->earlier_holdings_, holding.holder, &Holding::holder))
        continue;
      LedgerEntry& entry = ledger_->accounts_[holding.account].entry;
      entry.hours.unmeasured += holding.share * hours;
      entry.span.add(gap);
      ledger_->span_.add(gap);
      rest -= holding.share;
    }
    ledger_->unseen_hours_ += std::max(0.0, rest) * hours;
  }

  UsageLedger* ledger_;
  const Frame* frame_;
  const Gpu* gpu_;
  std::span<const std::size_t> holders_;
  GpuHistory* history_;
  Span span_;
  double hours_ = 0;
};

std::size_t UsageLedger::account_for(const Frame& frame, const Gpu& gpu, const Workload* holder) {
  Workload identity{.label = gpu.label};
  if (options_.is_by_gpu) {
    identity = {.id = gpu.id};
  } else if (holder != nullptr) {
    identity = {.id = holder->id,
                .scheduler = holder->scheduler,
                .name = holder->name,
                .user = holder->user,
                .name_space = holder->name_space,
                .label = holder->label};
  }
  // A PID can come again, for another user.
  const auto key = fmt::format("{}\n{}\n{}\n{}\n{}", frame.node, gpu.name, identity.id, identity.label,
                               identity.scheduler.empty() ? identity.user : "");
  const auto [found, is_new] = account_keys_.try_emplace(key, accounts_.size());
  if (is_new) accounts_.push_back({{std::move(identity), frame.node, gpu.name}});
  return found->second;
}

UsageLedger::GpuHistory& UsageLedger::history_of(const Frame& frame, const Gpu& gpu) {
  const auto look_up = [&]() -> auto& {
    auto& history = histories_[frame.node + '\n' + gpu.id];
    if (!history) history = std::make_unique<GpuHistory>(gpu.id, frame.node);
    return *history;
  };
  // A card that moves to another node keeps its id, and has another history there.
  GpuHistory& usual = next_in_usual_order(last_history_, gpu.id, look_up);
  prefetch_successors(usual, [](const GpuHistory& next) {
    for (const Holding& holding : next.holdings) prefetch(holding);
  });
  return same_text(usual.node, frame.node) ? usual : *(last_history_ = &look_up());
}

void UsageLedger::add(const Frame& frame) {
  clock_ = frame.clock;
  holders_.find_in(frame);
  for (std::size_t position = 0; position < frame.gpus.size(); ++position)
    Booking{*this, frame, position, history_of(frame, frame.gpus[position])}.enter();
}

void UsageLedger::for_each_entry(const std::function<void(const LedgerEntry&)>& visit) const {
  for (const Account& account : accounts_) {
    if (account.undecided.installed() <= 0) {
      if (account.entry.hours.installed() > 0) visit(account.entry);
      continue;
    }
    LedgerEntry entry = account.entry;
    entry.hours.add(knows_holders_ ? GpuHours{.unallocated = account.undecided.installed()}
                                   : account.undecided);
    visit(entry);
  }
}

LedgerSum UsageLedger::total(const Prices& prices) const {
  LedgerSum sum;
  for_each_entry([&](const LedgerEntry& entry) { sum.add(entry, prices); });
  return sum;
}

std::map<std::string, LedgerSum> UsageLedger::sums_by(
    const std::function<std::string(const LedgerEntry&)>& name_of, const Prices& prices) const {
  std::map<std::string, LedgerSum> sums;
  for_each_entry([&](const LedgerEntry& entry) { sums[name_of(entry)].add(entry, prices); });
  return sums;
}

}  // namespace gpusol
