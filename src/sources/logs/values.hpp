#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/dcgm/fields.hpp"
#include "sources/logs/column.hpp"
#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// A cell's reading, and why it is left out if it is.
struct Value {
  Reading reading;
  LeftOut why = LeftOut::NotAvailable;  ///< Meaningful only without a reading.
};

/// "[N/A]", "-" and their like, with the reason that the text gives.
std::optional<Missing> absence_marker(std::string_view cell);

/// A number in the column's own unit, checked and converted.
Value value_of(double raw, const Column& column, double scale);

/// Puts a value into the row, unless a better column has filled that field.
void store(const Column& column, Reading reading, Row& row);

/// Reads the values of DCGM's fields in one file.
class DcgmValues {
 public:
  /// Puts the value that `text` spells into the row.
  Value store(const DcgmField& field, std::string_view text, Row& row);

 private:
  std::optional<double> scale_of(const DcgmField& field, double raw);

  std::optional<double> learned_scale_;  ///< For the field whose scale goes by version.
};

/// Reads one column's cells. It remembers the unit that they carry, so that the usual cell is quick.
class CellReader {
 public:
  /// `decimal_mark` is shared by a file's columns, and is learned from the first cell that shows it.
  /// A number that could be read in two ways is an error.
  Result<Value> read(std::string_view cell, const Column& column, char& decimal_mark);

  /// The quick way: a good value that is spelt like the one before. For any other cell, ask `read`.
  Reading read_usual(std::string_view cell, const Column& column, char decimal_mark);

  /// Whether a cell lacks the unit of the one before it, or is shorter where they have none.
  [[nodiscard]] bool looks_cut_off(std::string_view cell) const;

  /// Whether every value so far lay between 0 and 1, some of them strictly.
  [[nodiscard]] bool only_fractions() const { return saw_fraction_ && highest_ <= 1; }

 private:
  Value accept(double raw, std::size_t size, const Column& column);

  std::string unit_;
  double scale_ = 0;
  std::size_t last_size_ = 0;
  double highest_ = 0;
  bool saw_fraction_ = false;
};

/// A mask in decimal or hexadecimal, or the names that gpusol's CSV has.
Value read_throttle_mask(std::string_view cell);

/// "Active" and "Not Active", or a share of time that is above 0.
Value read_throttle_flag(std::string_view cell, std::uint64_t bit);

}  // namespace gpusol
