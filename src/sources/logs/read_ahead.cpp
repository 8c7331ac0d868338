#include "sources/logs/read_ahead.hpp"

namespace gpusol {
namespace {

// The threads poll, and do not wake each other: the scheduler moves a woken thread to its waker's
// core, where the two would take turns.
void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds{200}); }

}  // namespace

ReadAhead::ReadAhead(std::unique_ptr<RowReader> rows, const LineReader& lines)
    : rows_{std::move(rows)},
      state_{lines.state()},
      producer_{[this, &lines](const std::stop_token& stop) { produce(stop, lines); }} {}

void ReadAhead::produce(const std::stop_token& stop, const LineReader& lines) {
  RowReader& rows = *rows_;
  Result<bool> more = true;
  for (std::size_t turn = 0; more.value_or(false); ++turn) {
    Batch& batch = ring_.at(turn % ring_.size());
    while (batch.full && !stop.stop_requested()) pause_briefly();
    if (stop.stop_requested()) return;
    std::size_t size = 0;
    for (; size < batch.rows.size(); ++size) {
      more = rows.next(batch.rows[size]);
      if (!more.value_or(false)) break;
    }
    batch.size = size;
    batch.more = more;
    batch.state = lines.state();
    batch.full = true;
  }
}

Result<bool> ReadAhead::next(Row& row) {
  return lend_next(row).transform([&](const Row* found) {
    if (found != nullptr) row = *found;
    return found != nullptr;
  });
}

Result<const Row*> ReadAhead::lend_next(Row& /*spare*/) {
  for (;; current_ = (current_ + 1) % ring_.size()) {
    Batch& batch = ring_.at(current_);
    while (!batch.full) pause_briefly();
    state_ = batch.state;
    if (position_ < batch.size) {
      // The other core wrote the rows, and fetching one takes as long as using one.
      const auto* later = reinterpret_cast<const char*>(&batch.rows[std::min(position_ + 8, batch.size - 1)]);
      for (std::size_t offset = 0; offset < sizeof(Row); offset += 64) __builtin_prefetch(later + offset);
      return &batch.rows[position_++];
    }
    if (!batch.more) return error_of(batch.more);
    if (!*batch.more) return nullptr;
    position_ = 0;
    batch.full = false;
  }
}

}  // namespace gpusol
