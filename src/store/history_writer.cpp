#include "store/history_writer.hpp"

namespace gpusol {
namespace {

// Frames come a little early or late.
constexpr Seconds shortest_row{0.9};

// A clock that is set back further than this was wrong before, and is not waited for.
constexpr std::int64_t longest_wait_ms = 3'600'000;

constexpr std::int64_t milliseconds(std::chrono::seconds span) { return span.count() * 1000; }

}  // namespace

std::expected<HistoryWriter, HistoryFault> HistoryWriter::open(const std::string& path, double max_bytes,
                                                               bool is_live) {
  auto file = HistoryFile::open(path, true);
  if (!file) return std::unexpected{file.error()};
  // With these, a crash or a power cut loses only the last commits. The log stays near 1 MB.
  for (const auto* setting : {"journal_mode = WAL", "synchronous = NORMAL", "wal_autocheckpoint = 512",
                              "journal_size_limit = 2000000"}) {
    if (const auto set = file->database().run(fmt::format("PRAGMA {}", setting)); !set)
      return std::unexpected{HistoryFault{set.error()}};
  }
  return HistoryWriter{std::move(*file), max_bytes, is_live};
}

void HistoryWriter::finish() { std::ignore = file_.database().run("PRAGMA journal_mode = DELETE"); }

// Takes up each tier's open period again, from the rows of the tier before it.
Result<> HistoryWriter::resume(Time now) {
  const std::int64_t limit = stored_time(now) + longest_wait_ms;
  const auto newest_in = [&](std::size_t tier) {
    return file_.database().number(
        fmt::format("SELECT max(time) FROM {} WHERE time <= ?", tiers.at(tier).table), {limit});
  };
  open_ = {};
  newest_ = 0;
  for (std::size_t tier = tiers.size() - 1; tier > 0; --tier) {
    const auto newest = newest_in(tier);
    if (!newest) return error_of(newest);
    newest_ = std::max(*newest, newest_.value_or(0));
    Result<> folded;
    Frame period;
    auto read = file_.database().run(
        fmt::format("SELECT first, period FROM {} WHERE time > ? AND time <= ? ORDER BY time",
                    tiers.at(tier - 1).table),
        {*newest, limit}, [&](const Database::Row& row) {
          if (folded && file_.unpack(row.bytes(1), period)) folded = fold(tier, row.number(0), period);
        });
    if (!read || !folded) return read ? folded : read;
  }
  return newest_in(0).transform(
      [this](std::int64_t newest) { newest_ = std::max(newest, newest_.value_or(0)); });
}

// NOLINTBEGIN(misc-no-recursion): each round is a tier further.
Result<> HistoryWriter::insert(std::size_t tier, std::int64_t first, const Frame& period) {
  auto inserted =
      file_.database().run(fmt::format("INSERT OR IGNORE INTO {} VALUES (?, ?, ?)", tiers.at(tier).table),
                           {stored_time(period.time), first, Database::Blob{file_.pack(period)}});
  // Only two go for each that comes, so that a clock that leaps ahead cannot empty the history.
  if (inserted) {
    inserted = file_.database().run(
        fmt::format(
            "DELETE FROM {0} WHERE time IN (SELECT time FROM {0} WHERE time <= ? ORDER BY time LIMIT 2)",
            tiers.at(tier).table),
        {stored_time(period.time) - milliseconds(tiers.at(tier).retention)});
  }
  return inserted && tier + 1 < tiers.size() ? fold(tier + 1, first, period) : inserted;
}

Result<> HistoryWriter::fold(std::size_t tier, std::int64_t first, const Frame& period) {
  Open& open = open_.at(tier);
  const auto number_of = [&](std::int64_t end) { return (end - 1) / milliseconds(tiers.at(tier).length); };
  const std::int64_t time = stored_time(period.time);
  if (open.builder.covered() > Seconds::zero() && number_of(time) != number_of(open.last)) {
    if (auto inserted = insert(tier, open.first, open.builder.take()); !inserted) return inserted;
  }
  if (open.builder.covered() == Seconds::zero()) open.first = first;
  open.last = time;
  open.builder.add(period);
  return {};
}
// NOLINTEND(misc-no-recursion)

Result<> HistoryWriter::add(const Frame& frame) {
  const std::int64_t time = stored_time(frame.time);
  if (!newest_ || (!is_live_ && time < *newest_ - longest_wait_ms)) {
    if (auto resumed = resume(frame.time); !resumed) return resumed;
  }
  is_ahead_of_clock_ = !is_live_ && time <= newest_;
  if (is_ahead_of_clock_ || frame.interval <= Seconds::zero()) return {};
  newest_ = time;
  PeriodBuilder& second = open_.front().builder;
  if (second.covered() == Seconds::zero() && frame.interval >= shortest_row) return insert(0, time, frame);
  second.add(frame);
  return second.covered() >= shortest_row ? insert(0, time, second.take()) : Result<>{};
}

// The oldest minutes and seconds go first, but only those that a coarser row stands for. Then the oldest
// hours go.
Result<> HistoryWriter::keep_to_size() {
  Database& database = file_.database();
  const auto remove = [&](std::string_view table, std::string_view up_to) {
    return database.run(fmt::format("DELETE FROM {} WHERE time <= {}", table, up_to))
               .and_then([&] { return database.number("SELECT changes()"); })
               .value_or(0) > 0;
  };
  const auto oldest = [](std::string_view table, std::string_view coarser) {
    return fmt::format(
        "(SELECT max(time) FROM (SELECT time FROM {} WHERE time <= (SELECT max(time) FROM {}) ORDER BY time "
        "LIMIT 8))",
        table, coarser);
  };
  // The write-ahead log needs some of the room.
  const double limit = max_bytes_ - std::min(max_bytes_ / 4, 4e6);
  for (;;) {
    const auto bytes = database.number(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        "pragma_page_size");
    if (!bytes) return error_of(bytes);
    if (static_cast<double>(*bytes) <= limit) return {};
    const std::string last_minute = oldest("minutes", "hours");
    remove("seconds", last_minute);
    if (!remove("minutes", last_minute) && !remove("seconds", oldest("seconds", "minutes")) &&
        !remove("hours", oldest("hours", "hours")))
      return {};
    if (auto shrunk = database.run("PRAGMA incremental_vacuum"); !shrunk) return shrunk;
  }
}

Result<> HistoryWriter::write(std::span<const std::shared_ptr<const Frame>> frames) {
  auto written = file_.database().run("BEGIN IMMEDIATE");
  for (const auto& frame : frames) {
    if (written) written = add(*frame);
  }
  if (written) written = keep_to_size().and_then([&] { return file_.database().run("COMMIT"); });
  if (!written) {
    std::ignore = file_.database().run("ROLLBACK");
    newest_.reset();
  }
  return written;
}

}  // namespace gpusol
