#pragma once

#include "model/frame_json.hpp"
#include "model/period.hpp"
#include "os/fs/database.hpp"

// The history's format, which docs/formats.md describes.
namespace gpusol {

/// A table with a row for each period of one length.
struct Tier {
  std::string_view table;
  std::chrono::seconds length, retention;
};

/// The finest first. Each is made from the one before it.
inline constexpr auto tiers = std::to_array<Tier>({
    {"seconds", std::chrono::seconds{1}, std::chrono::hours{1}},
    {"minutes", std::chrono::minutes{1}, std::chrono::days{35}},
    {"hours", std::chrono::hours{1}, std::chrono::days{731}},
});

constexpr std::int64_t stored_time(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

struct HistoryFault {
  std::string message;
  bool is_lasting = false;  ///< The file is not for this program, so trying again is of no use.
};

class HistoryFile {
 public:
  /// With `writes` it makes a new file, or adds the columns that an older one lacks. Any other file is left
  /// as it is.
  static std::expected<HistoryFile, HistoryFault> open(const std::string& path, bool writes);

  Database& database() { return database_; }

  std::string pack(const Frame& frame);

  /// False if the row is damaged.
  bool unpack(std::string_view row, Frame& frame);

 private:
  explicit HistoryFile(Database database) : database_{std::move(database)} {}

  Result<> read_columns();
  Result<> add_columns();

  static constexpr std::size_t max_columns = 256;
  using Numbers = std::array<std::optional<std::uint8_t>, max_columns>;

  Database database_;
  /// For each subject: the file's number for each of this program's columns, and the other way round.
  std::array<Numbers, subjects.size()> stored_{}, own_{};
  std::unique_ptr<JsonWriter> json_ = std::make_unique<JsonWriter>();
  std::unique_ptr<FrameParser> parser_ = std::make_unique<FrameParser>();
};

}  // namespace gpusol
