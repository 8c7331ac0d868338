#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/notices.hpp"

namespace gpusol {

enum class LeftOut : std::uint8_t {
  OtherLine,
  RepeatedHeader,
  MalformedRow,
  CutOff,
  NotAvailable,
  BlankMarker,
  NotANumber,
  UnknownUnit,
  OutOfRange,
  StuckCounters,
  StaleCounters,
  BadTime,
  RepeatedTime,
  ClockJump,
  Gap,
  IncompleteRound,
};

/// Counts what is left out of one file, and keeps what was assumed about it.
class ReadIssues {
 public:
  explicit ReadIssues(std::string source) : source_{std::move(source)} {}

  void count(LeftOut kind, std::uint64_t line, std::uint64_t amount = 1) {
    Entry& entry = entries_.at(std::to_underlying(kind));
    if (entry.count == 0 || line < entry.first_line) entry.first_line = line;
    entry.count += amount;
  }

  /// Keeps the first note of each id.
  void note(std::string id, std::string message);

  /// Takes in what another part of the same file's reader has found.
  void add(const ReadIssues& other);

  /// A note that `notices` has already is not added again.
  void add_to(Notices& notices) const;

  [[nodiscard]] std::uint64_t count_of(LeftOut kind) const {
    return entries_.at(std::to_underlying(kind)).count;
  }

  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  struct Entry {
    std::uint64_t count = 0;
    std::uint64_t first_line = 0;
  };

  std::string source_;
  std::array<Entry, std::to_underlying(LeftOut::IncompleteRound) + 1> entries_;
  std::vector<Note> notes_;
};

}  // namespace gpusol
