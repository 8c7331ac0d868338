#include "agent/leases.hpp"

#include "sources/live/host/process_table.hpp"

namespace gpusol {
namespace {

// The kernel gave the PID as our own namespace has it, so --procfs does not apply.
std::optional<double> start_of(int pid) {
  const auto stat = parse_process_stat(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""));
  return stat && stat->state != 'Z' ? std::optional{stat->start_ticks} : std::nullopt;
}

}  // namespace

Result<> Leases::await_sampler(std::unique_lock<std::mutex>& lock) {
  changes_.notify();
  if (confirmed_.wait_for(lock, std::chrono::seconds{25}, [this] { return has_let_go_; })) return {};
  return failure(
      "The driver has not let go of the counters yet. Try again, or give up with `gpusol pause --resume`");
}

Result<> Leases::lend_for(Seconds span) {
  std::unique_lock lock{mutex_};
  if (span > Seconds::zero()) {
    ends_at_ = std::max(ends_at_, steady_now() + to_duration(span));
    return await_sampler(lock);
  }
  ends_at_ = {};
  borrowers_.clear();
  changes_.notify();
  return {};
}

Result<> Leases::lend_to(int pid) {
  const auto start = start_of(pid);
  if (!start) {
    return failure(
        "The agent cannot see this process, and so could not tell when it ends. Give a span, as in `gpusol "
        "pause 10m`");
  }
  std::unique_lock lock{mutex_};
  borrowers_.emplace_back(pid, *start);
  return await_sampler(lock);
}

bool Leases::any() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(borrowers_,
                [](const Borrower& borrower) { return start_of(borrower.pid) != borrower.start_ticks; });
  const bool is_lent = !borrowers_.empty() || steady_now() < ends_at_;
  // The sampler is about to take them back, so the next borrower must wait again.
  has_let_go_ = has_let_go_ && is_lent;
  return is_lent;
}

void Leases::confirm(bool has_let_go) {
  const std::scoped_lock lock{mutex_};
  has_let_go_ = has_let_go;
  confirmed_.notify_all();
}

}  // namespace gpusol
