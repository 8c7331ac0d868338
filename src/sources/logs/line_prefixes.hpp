#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace gpusol {

/// What a line's prefixes said. Empty is nothing.
struct PrefixFacts {
  std::string node;       ///< A machine, a pod or a rank.
  std::string_view time;  ///< Points into the line.
};

/// The kinds of text that a launcher, a collector or a spreadsheet has put around the lines of a log.
class LinePrefixes {
 public:
  /// The kinds that this line seems to have.
  static LinePrefixes of(std::string_view line);

  /// Only those that name a machine, a pod or a rank.
  [[nodiscard]] LinePrefixes naming_nodes() const;

  /// The line without them. One that has none of them stays whole.
  std::string_view strip(std::string_view line, PrefixFacts& facts) const;

  [[nodiscard]] bool empty() const { return kinds_ == 0; }
  friend auto operator<=>(LinePrefixes, LinePrefixes) = default;

 private:
  unsigned kinds_ = 0;
};

}  // namespace gpusol
