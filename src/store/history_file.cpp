#include "store/history_file.hpp"

#include <bit>
#include <cstring>
#include <ranges>
#include <utility>

#include "base/compression.hpp"
#include "base/strings.hpp"

namespace gpusol {
namespace {

constexpr std::int64_t application_id = 0x67736F6C;  // "gsol"
constexpr std::int64_t format_version = 1;
constexpr std::size_t largest_row = 8U << 20U;

// The bits of the byte that follows a column's number. With the last, the others hold the reason.
constexpr unsigned varies = 1, is_partial = 2, is_wide = 4, is_missing = 0x80;

static_assert(std::endian::native == std::endian::little);

void put(std::string& bytes, auto value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T take(std::string_view& bytes) {
  T value{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

void put_rollup(std::string& bytes, const Rollup& rollup, const PeriodColumn& column, Seconds whole) {
  const double highest = *rollup.max();
  unsigned shape = rollup.min() != rollup.max() ? varies : 0;
  if (std::chrono::abs(rollup.covered() - whole) > whole * 1e-5) shape |= is_partial;
  const bool is_exact = column.takes_highest || (column.unit == Unit::Bytes && (shape & varies) == 0);
  if (is_exact && static_cast<float>(highest) != highest) shape |= is_wide;
  const auto put_figure = [&](Reading figure) {
    if ((shape & is_wide) != 0)
      put(bytes, *figure);
    else
      put(bytes, static_cast<float>(*figure));
  };
  put(bytes, static_cast<std::uint8_t>(shape));
  put_figure(rollup.mean());
  if ((shape & varies) != 0) std::ranges::for_each(std::array{rollup.min(), rollup.max()}, put_figure);
  if ((shape & is_partial) != 0) put(bytes, static_cast<float>(rollup.covered().count()));
}

Rollup take_rollup(std::string_view& bytes, unsigned shape, Seconds whole) {
  const auto take_figure = [&] { return (shape & is_wide) != 0 ? take<double>(bytes) : take<float>(bytes); };
  const double mean = take_figure();
  const double min = (shape & varies) != 0 ? take_figure() : mean;
  const double max = (shape & varies) != 0 ? take_figure() : mean;
  const Seconds covered = (shape & is_partial) != 0 ? Seconds{take<float>(bytes)} : whole;
  return std::isfinite(mean + min + max + covered.count()) && min <= max ? Rollup{mean, min, max, covered}
                                                                         : Rollup{};
}

Result<> create_tables(Database& database) {
  std::vector<std::string> statements{
      // A row of a few kilobytes fills small pages whole, and would leave much of a large one empty.
      "PRAGMA page_size = 2048",
      "PRAGMA auto_vacuum = INCREMENTAL",
      "BEGIN",
      fmt::format("PRAGMA application_id = {}", application_id),
      fmt::format("PRAGMA user_version = {}", format_version),
      "CREATE TABLE columns (subject TEXT, number INTEGER, key TEXT, PRIMARY KEY (subject, number))"};
  for (const Tier& tier : tiers) {
    statements.push_back(fmt::format(
        "CREATE TABLE {} (time INTEGER PRIMARY KEY, first INTEGER NOT NULL, period BLOB NOT NULL)",
        tier.table));
  }
  statements.emplace_back("COMMIT");
  for (const std::string& statement : statements) {
    if (auto done = database.run(statement); !done) return done;
  }
  return {};
}

}  // namespace

std::expected<HistoryFile, HistoryFault> HistoryFile::open(const std::string& path, bool writes) {
  const auto fault = [](std::string message, bool is_lasting) {
    return std::unexpected{HistoryFault{std::move(message), is_lasting}};
  };
  auto database = Database::open(path, writes);
  if (!database) return fault(database.error(), database.error().contains("not a database"));
  const auto id = database->number("PRAGMA application_id");
  const auto version = database->number("PRAGMA user_version");
  const auto tables = database->number("SELECT count(*) FROM sqlite_schema");
  if (id == application_id && version.value_or(0) > format_version)
    return fault("it was written by a newer gpusol, and is left as it is. Upgrade gpusol", true);
  if (!id || !tables) return fault(id.error_or(tables.error_or("")), false);
  const bool is_new = writes && tables == 0 && id == 0;
  if (!is_new && id != application_id)
    return fault("it is another program's database, and is left as it is", true);

  HistoryFile file{std::move(*database)};
  auto ready =
      (is_new ? create_tables(file.database_) : Result<>{}).and_then([&] { return file.read_columns(); });
  if (ready && writes) ready = file.add_columns();
  if (!ready) return fault(ready.error(), false);
  return file;
}

Result<> HistoryFile::read_columns() {
  return database_.run("SELECT subject, number, key FROM columns", {}, [this](const Database::Row& row) {
    const auto* subject =
        std::ranges::find(subjects, row.bytes(0), [](Subject other) { return name_of(other); });
    const auto column = subject != subjects.end() ? find_period_column(*subject, row.bytes(2)) : std::nullopt;
    if (!column) return;
    const auto number = static_cast<std::uint8_t>(row.number(1));
    stored_.at(std::to_underlying(*subject)).at(*column) = number;
    own_.at(std::to_underlying(*subject)).at(number) = static_cast<std::uint8_t>(*column);
  });
}

Result<> HistoryFile::add_columns() {
  auto added = database_.run("BEGIN");
  for (const Subject subject : subjects) {
    for (const auto [column, number] :
         std::views::zip(period_columns(subject), stored_.at(std::to_underlying(subject)))) {
      if (added && !number)
        added = database_.run("INSERT INTO columns SELECT ?1, count(*), ?2 FROM columns WHERE subject = ?1",
                              {name_of(subject), column.key});
    }
  }
  return added.and_then([this] { return database_.run("COMMIT"); }).and_then([this] {
    return read_columns();
  });
}

std::string HistoryFile::pack(const Frame& frame) {
  json_->object([&] { write_frame_identity(*json_, frame); });
  std::string bytes{json_->finish_line()};
  read_subjects(frame, [&](const SubjectRow& row) {
    const std::size_t count_at = bytes.size();
    std::uint8_t count = 0;
    put(bytes, count);
    for (const auto [at, column] : std::views::enumerate(period_columns(row.subject))) {
      const Rollup rollup = row.rollup(at);
      const Reading reading = row.readings[at];
      if (rollup.empty() && (reading || reading == Reading{})) continue;
      ++count;
      put(bytes, stored_.at(std::to_underlying(row.subject)).at(at).value_or(0));
      if (rollup.empty())
        put(bytes, static_cast<std::uint8_t>(is_missing | std::to_underlying(reading.reason())));
      else
        put_rollup(bytes, rollup, column, row.covered);
    }
    bytes[count_at] = static_cast<char>(count);
  });
  return compress_block(bytes);
}

bool HistoryFile::unpack(std::string_view row, Frame& frame) {
  const std::string expanded = expand_block(row, largest_row).value_or("");
  std::string_view bytes = expanded;
  if (!parser_->parse(take_until(bytes, '\n'), frame)) return false;
  std::vector<SubjectRollups> all_rollups;
  unsigned all_shapes = 0;
  change_subjects(frame, [&](const SubjectRow& subject) {
    const auto columns = period_columns(subject.subject);
    SubjectRollups& rollups = all_rollups.emplace_back(subject.subject, std::string{subject.id},
                                                       std::vector<Rollup>(columns.size()));
    for (auto count = take<std::uint8_t>(bytes); count > 0; --count) {
      const auto at = own_.at(std::to_underlying(subject.subject)).at(take<std::uint8_t>(bytes));
      const unsigned shape = take<std::uint8_t>(bytes);
      if ((shape & is_missing) != 0) {
        if (at && shape - is_missing <= std::to_underlying(last_reason))
          subject.readings[*at] = static_cast<Missing>(shape - is_missing);
        continue;
      }
      const Rollup rollup = take_rollup(bytes, shape, subject.covered);
      if (!at) continue;
      const auto is_possible = [&](Reading value) {
        return static_cast<bool>(plausible(value, columns[*at].unit));
      };
      if (!std::ranges::all_of(std::array{rollup.mean(), rollup.min(), rollup.max()}, is_possible)) {
        subject.readings[*at] = Missing::OutOfRange;
        continue;
      }
      all_shapes |= shape;
      rollups.columns[*at] = rollup;
      subject.readings[*at] = columns[*at].value_of(rollup);
    }
  });
  if ((all_shapes & (varies | is_partial)) != 0) frame.rollups = std::move(all_rollups);
  return true;
}

}  // namespace gpusol
