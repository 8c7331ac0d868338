#pragma once

#include <span>
#include <string_view>

#include "model/catalogue.hpp"

namespace gpusol {

/// The scale of DEV_GPU_UTIL_RATIO: a percentage when it first appeared, and 0 to 1 beside the other
/// names in base units.
inline constexpr double scale_by_version = 0;

/// One of DCGM's fields that gpusol reads.
struct DcgmField {
  int id;                  ///< 0 for a name in base units, which is read by that name only.
  std::string_view tag;    ///< Its column in `dcgmi dmon`.
  std::string_view name;   ///< Without "DCGM_FI_".
  std::string_view alias;  ///< The other name of a field that was renamed.
  GpuField field;
  double scale = 1;  ///< From DCGM's unit to the frame's.
};

std::span<const DcgmField> dcgm_fields();

/// Whether the text starts as the exporter's metrics do.
bool is_dcgm_name(std::string_view name);

/// By its full name in any letter case, such as "DCGM_FI_DEV_GPU_UTIL", or by its name in dcgm-exporter 1.x.
/// Null for any other.
const DcgmField* find_dcgm_field(std::string_view name);

/// Whether it is one of the exporter's own counts of Xid errors, which have a series for each label `xid`.
bool is_xid_count(std::string_view name);

/// Whether a raw value is one of the markers that DCGM puts where it has no value.
constexpr bool is_dcgm_blank(double raw) {
  constexpr double int32_blank = 0x7ffffff0;
  constexpr double double_blank = 140737488355328.0;
  constexpr double int64_blank = 9.2233720368e18;  // Rounded, as text with an exponent has it.
  // An energy count passes the first marker in an hour or two, so only the markers themselves count.
  return (raw >= int32_blank && raw < int32_blank + 16) || (raw >= double_blank && raw < double_blank + 16) ||
         (raw >= int64_blank && raw < 9.3e18);
}

}  // namespace gpusol
