#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/digits.hpp"
#include "sources/dcgm/fields.hpp"
#include "sources/logs/column.hpp"
#include "sources/logs/row.hpp"
#include "store/read_issues.hpp"

namespace gpusol {

/// A cell's reading, and why it is left out if it is.
struct Value {
  Reading reading;
  LeftOut why = LeftOut::NotAvailable;  ///< Meaningful only without a reading.
  bool is_good = false;  ///< It has no number, and that is what it says: DCGM's 0 for "no Xid".

  [[nodiscard]] bool is_left_out() const { return !reading && !is_good; }
};

/// "[N/A]", "-" and their like, with the reason that the text gives.
std::optional<Missing> absence_marker(std::string_view cell);

/// The unit in what follows a cell's number. Of "1.5/80 GB" and "1536MiB / 81920MiB", it is that of the
/// first.
std::string_view unit_in(std::string_view rest);

/// The decimal mark that a cell of this column shows. 0 if it shows none, as "1.000" MiB does not.
char decimal_mark_in(std::string_view cell, const Column& column);

/// A number in the column's own unit, checked and converted.
Value value_of(double raw, const Column& column, double scale);

/// Puts a value into the row, unless a better column has filled that field.
inline void store(const Column& column, Reading reading, Row& row) {
  Reading& field = row.readings.*column.field;
  if (!field || (reading && !column.weak)) field = reading;
  if (reading && column.sol_source != SolSource::None) row.sol_source = column.sol_source;
}

/// Reads the values of DCGM's fields in one file.
class DcgmValues {
 public:
  /// Puts the value that `text` spells into the row.
  Value store(const DcgmField& field, std::string_view text, Row& row);

  /// An error if so many ratios have passed 1 that the file must have them in percent.
  [[nodiscard]] Result<> check_ratios() const;

 private:
  std::optional<double> scale_of(const DcgmField& field, double raw);

  std::optional<double> learned_scale_;  ///< For the field whose scale goes by version.
  std::size_t ratios_ = 0, ratios_over_one_ = 0;
};

/// Reads one column's cells. It remembers the unit that they carry, so that the usual cell is quick.
class CellReader {
 public:
  /// `decimal_mark` is shared by a file's columns, and is learned from the first cell that shows it.
  /// A number that could be read in two ways is an error.
  Result<Value> read(std::string_view cell, const Column& column, char& decimal_mark);

  /// The quick way: a good value that is spelt like the one before. For any other cell, ask `read`.
  Reading read_usual(std::string_view cell, const Column& column, char decimal_mark) {
    auto rest = cell;
    const double raw = take_short_number(rest, decimal_mark == '.');
    // Any value from 0 up to one that was good is good too.
    if (raw > highest_good_ || !std::ranges::equal(rest, unit_, [](char a, char b) { return a == b; }))
      return read_with_last_unit(cell, column, decimal_mark);
    last_size_ = cell.size();
    ++count_;
    if (highest_ <= 1 && raw > 0 && raw < 1) saw_fraction_ = true;
    return raw * scale_;
  }

  /// Whether a cell lacks the unit of the one before it, or is shorter where they have none.
  [[nodiscard]] bool looks_cut_off(std::string_view cell) const;

  /// Whether every value so far lay between 0 and 1, some of them strictly.
  [[nodiscard]] bool only_fractions() const { return saw_fraction_ && highest_ <= 1; }

  /// Whether more than a few glitches were too high for the unit.
  [[nodiscard]] bool often_too_high() const { return too_high_ > 2 && too_high_ * 50 > count_; }

 private:
  Reading read_with_last_unit(std::string_view cell, const Column& column, char decimal_mark);
  Value accept(double raw, std::size_t size, const Column& column);

  std::string unit_;
  double scale_ = 0;
  std::size_t last_size_ = 0;
  std::size_t count_ = 0, too_high_ = 0;
  double highest_ = 0;
  double highest_good_ = -1;  ///< In the last unit, and below DCGM's markers.
  bool saw_fraction_ = false;
};

/// A mask in decimal or hexadecimal, or the names that gpusol's CSV has.
Value read_throttle_mask(std::string_view cell);

/// "Active" and "Not Active", or a share of time that is above 0.
Value read_throttle_flag(std::string_view cell, std::uint64_t bit);

}  // namespace gpusol
