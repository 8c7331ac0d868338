#include "store/history_reader.hpp"

#include <limits>

namespace gpusol {

Result<std::unique_ptr<HistoryReader>> HistoryReader::open(const std::string& path, const HistoryRange& range,
                                                           ReadIssues& issues) {
  auto file = HistoryFile::open(path, false);
  if (!file) return std::unexpected{file.error().message};
  return std::make_unique<HistoryReader>(std::move(*file), range, issues);
}

// The next rows come from the coarsest tier that has any that will do, or that finer tiers have lost.
Result<> HistoryReader::fetch() {
  constexpr auto never = std::numeric_limits<std::int64_t>::max();
  Database& database = file_.database();
  auto read = database.run("BEGIN");
  std::array<std::int64_t, tiers.size() + 1> finer_begin{};
  finer_begin.fill(never);
  for (std::size_t tier = 0; read && tier < tiers.size(); ++tier) {
    finer_begin.at(tier + 1) = finer_begin.at(tier);
    read = database.run(fmt::format("SELECT first FROM {} ORDER BY time LIMIT 1", tiers.at(tier).table), {},
                        [&](const Database::Row& row) {
                          finer_begin.at(tier + 1) = std::min(finer_begin.at(tier), row.number(0));
                        });
  }
  for (std::size_t tier = tiers.size(); read && rows_.empty() && tier-- > 0;) {
    const std::int64_t needed_before =
        tiers.at(tier).length <= range_.coarsest ? never : finer_begin.at(tier);
    // A row ends less than its tier's length after its first second, which keeps the search short.
    const std::int64_t latest = std::min(
        stored_time(range_.to), std::min(needed_before, never / 2) + (tiers.at(tier).length.count() * 1000));
    // Rows of one tier overlap only where the clock stepped back, and then each of them counts.
    const bool may_overlap = !last_tier_ || last_tier_ == tier;
    read = database.run(fmt::format("SELECT time, period FROM {} WHERE time > ? AND time <= ? AND first > ? "
                                    "AND first < ? ORDER BY time LIMIT 64",
                                    tiers.at(tier).table),
                        {after_, latest, may_overlap ? -never : after_, needed_before},
                        [this](const Database::Row& row) {
                          after_ = row.number(0);
                          rows_.emplace_back(row.bytes(1));
                        });
    if (!rows_.empty()) last_tier_ = tier;
  }
  return read.and_then([&] { return database.run("COMMIT"); });
}

Result<bool> HistoryReader::next(Frame& frame) {
  for (;;) {
    if (const auto fetched = rows_.empty() ? fetch() : Result<>{}; !fetched) return error_of(fetched);
    if (rows_.empty()) return false;
    const bool is_sound = file_.unpack(rows_.front(), frame);
    rows_.pop_front();
    if (is_sound) return true;
    issues_->count(LeftOut::MalformedRow, 0);
  }
}

}  // namespace gpusol
