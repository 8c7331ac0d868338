#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpusol {

/// What a column's first cells look like. It settles what the column's name leaves open.
struct ColumnSample {
  std::size_t cells = 0;    ///< That are not empty or N/A.
  std::size_t changes = 0;  ///< Cells that differ from the one before.
  std::size_t times = 0;    ///< Cells that look like a time of day, with or without a date.
  std::string first_text;

  std::size_t numbers = 0;
  std::size_t fractions = 0;  ///< Numbers that are not whole.
  /// Those of them that come to whole pages of a GPU's memory, if they count 10^6 bytes, or 10^9.
  std::size_t pages_as_mb = 0, pages_as_gb = 0;
  std::size_t over_one = 0, over_hundred = 0;
  std::size_t rises = 0, falls = 0, steps_of_one = 0;
  double min = 0, max = 0, sum = 0, last = 0;
  std::string unit;  ///< What follows the first number.

  void add(std::string_view cell);

  [[nodiscard]] bool is_numeric() const { return numbers > 0 && numbers * 2 >= cells; }
  [[nodiscard]] double mean() const { return numbers == 0 ? 0 : sum / static_cast<double>(numbers); }
  /// Whether that many of its numbers are more than a few glitches.
  [[nodiscard]] bool is_common(std::size_t count) const { return count * 50 > numbers; }

 private:
  std::string last_text_;
};

}  // namespace gpusol
