#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "model/catalogue.hpp"

namespace gpusol {

enum class Role : std::uint8_t {
  Ignored,
  Figure,
  ThrottleMask,
  ThrottleFlag,  ///< Whether one reason is active.
  Timestamp,
  Date,   ///< Beside a Timestamp column that has the time of day.
  AnyId,  ///< An index, a UUID or any other name.
  Uuid,
  PciAddress,
  Entity,  ///< dcgmi's "GPU 0" or "GPU-I 3".
  Instance,
  Node,
  Pod,
  Namespace,
  Job,
  User,
  Pid,
  Name,
  MetricName,  ///< With MetricValue: a table with one row for each DCGM field.
  MetricValue,
};

/// What a column of a table means.
struct Column {
  Role role = Role::Ignored;
  GpuField field = nullptr;
  Unit unit = Unit::Count;
  /// From the column's unit to the frame's, or to seconds. 0 for times of an unknown unit.
  double scale = 1;
  std::uint32_t throttle_bit = 0;
  std::uint32_t throttle_covered = 0;  ///< The reasons that a flag speaks for.
  bool throttle_is_share = false;      ///< The flag is the percentage of the sample's time in which it held.
  SolSource sol_source = SolSource::None;
  bool weak = false;         ///< Another column for the same field wins.
  bool from_vendor = false;  ///< Its name is nvidia-smi's or DCGM's.
  bool unit_stated = false;  ///< By --map, which then wins over the file.
  bool is_mapped = false;
  bool guessed = false;          ///< Its meaning was taken from the words of its name.
  bool unit_from_range = false;  ///< Its first values showed its unit, so the later ones must agree.
  bool per_process = false;      ///< A GPU's figure is the sum over the rows of its processes.
  bool dash_is_zero = false;
  int gpu = -1;  ///< In a table with columns for each GPU: its place among the layout's GPUs.

  [[nodiscard]] bool is_identity() const { return role >= Role::AnyId && role <= Role::Name; }

  [[nodiscard]] bool holds_readings() const {
    return role == Role::Figure || role == Role::ThrottleMask || role == Role::ThrottleFlag ||
           role == Role::MetricValue;
  }
};

/// A column for a field of the frame, the throttle mask included.
Column reading_column(GpuField field, double scale = 1);

/// The column's scale for values in the unit spelt so. Nothing if that is no unit of its quantity.
std::optional<double> scale_for_unit(const Column& column, std::string_view unit);

/// A header as it is compared: "Memory.Used [MiB]" is "memoryused", with the unit "MiB".
struct ColumnName {
  std::string key;
  std::string_view unit;
};
ColumnName column_name(std::string_view header);

/// "Total", "avg" and their like, which people put in a row that sums up others.
bool titles_summary(std::string_view cell);

/// One --map COLUMN=FIELD[:UNIT].
struct ColumnMapping {
  std::string header;  ///< A `*` in it stands for any text.
  Column column;
};
Result<ColumnMapping> parse_mapping(std::string_view text);

}  // namespace gpusol
