#include "sources/dcgm/fields.hpp"

#include "base/strings.hpp"

namespace gpusol {
namespace {

using R = GpuReadings;
constexpr double ratio = 100;

constexpr auto fields = std::to_array<DcgmField>({
    {100, "SMCLK", "DEV_SM_CLOCK", "", &R::sm_clock_mhz},
    {101, "MMCLK", "DEV_MEM_CLOCK", "", &R::memory_clock_mhz},
    {112, "DVCCTR", "DEV_CLOCKS_EVENT_REASONS", "DEV_CLOCK_THROTTLE_REASONS", &R::throttle},
    {113, "SMMAX", "DEV_MAX_SM_CLOCK", "", &R::sm_clock_max_mhz},
    {140, "MMTMP", "DEV_MEMORY_TEMP", "DEV_MEMORY_TEMP_CELSIUS", &R::memory_temperature_c},
    {150, "TMPTR", "DEV_GPU_TEMP", "DEV_GPU_TEMP_CELSIUS", &R::temperature_c},
    {155, "POWER", "DEV_POWER_USAGE", "DEV_BOARD_POWER_WATTS", &R::power_w},
    {156, "TOTEC", "DEV_TOTAL_ENERGY_CONSUMPTION", "", &R::energy_total_j, 1e-3},
    {160, "PMLMT", "DEV_POWER_MGMT_LIMIT", "", &R::power_limit_w},
    {163, "PMLDF", "DEV_POWER_MGMT_LIMIT_DEF", "", &R::power_default_limit_w},
    {164, "EPLMT", "DEV_ENFORCED_POWER_LIMIT", "", &R::power_limit_w},
    {191, "FANSP", "DEV_FAN_SPEED", "", &R::fan_pct},
    {202, "RPCTR", "DEV_PCIE_REPLAY_COUNTER", "", &R::pcie_replays_total},
    {203, "GPUTL", "DEV_GPU_UTIL", "", &R::busy_pct},
    {204, "MCUTL", "DEV_MEM_COPY_UTIL", "", &R::memory_busy_pct},
    {206, "ECUTL", "DEV_ENC_UTIL", "", &R::encoder_pct},
    {207, "DCUTL", "DEV_DEC_UTIL", "", &R::decoder_pct},
    {230, "XIDER", "DEV_XID_ERRORS", "DEV_XID_ERROR", &R::last_xid},
    {237, "PCILG", "DEV_PCIE_LINK_GEN", "", &R::pcie_generation},
    {238, "PCILW", "DEV_PCIE_LINK_WIDTH", "", &R::pcie_width},
    {250, "FBTTL", "DEV_FB_TOTAL", "", &R::memory_total_bytes, mebibyte},
    {251, "FBFRE", "DEV_FB_FREE", "", &R::memory_free_bytes, mebibyte},
    {252, "FBUSD", "DEV_FB_USED", "", &R::memory_used_bytes, mebibyte},
    {253, "FBRSV", "DEV_FB_RESERVED", "", &R::memory_reserved_bytes, mebibyte},
    {310, "ESVTL", "DEV_ECC_SBE_VOL_TOTAL", "", &R::ecc_corrected_total},
    {311, "EDVTL", "DEV_ECC_DBE_VOL_TOTAL", "", &R::ecc_uncorrected_total},
    {393, "URMPS", "DEV_UNCORRECTABLE_REMAPPED_ROWS", "", &R::remapped_uncorrected_total},
    {394, "CRMPS", "DEV_CORRECTABLE_REMAPPED_ROWS", "", &R::remapped_corrected_total},
    {395, "RRF", "DEV_ROW_REMAP_FAILURE", "DEV_ROW_REMAP_FAILED", &R::remap_failed},
    {396, "RRP", "DEV_ROW_REMAP_PENDING", "", &R::remap_pending},
    // The exporter types this one as a counter, but it is a rate: KiB/s ÷ 1000.
    {449, "NBWLT", "DEV_NVLINK_BANDWIDTH_TOTAL", "", &R::nvlink_total_bytes_per_s, kibibyte * 1000},
    {1001, "GRACT", "PROF_GR_ENGINE_ACTIVE", "PROF_GR_ENGINE_UTIL_RATIO", &R::graphics_pct, ratio},
    {1002, "SMACT", "PROF_SM_ACTIVE", "PROF_SM_UTIL_RATIO", &R::sm_active_pct, ratio},
    {1003, "SMOCC", "PROF_SM_OCCUPANCY", "PROF_SM_OCCUPANCY_RATIO", &R::occupancy_pct, ratio},
    {1004, "TENSO", "PROF_PIPE_TENSOR_ACTIVE", "PROF_TENSOR_UTIL_RATIO", &R::tensor_pct, ratio},
    {1005, "DRAMA", "PROF_DRAM_ACTIVE", "PROF_DRAM_UTIL_RATIO", &R::dram_pct, ratio},
    {1006, "FP64A", "PROF_PIPE_FP64_ACTIVE", "PROF_FP64_UTIL_RATIO", &R::fp64_pct, ratio},
    {1007, "FP32A", "PROF_PIPE_FP32_ACTIVE", "PROF_FP32_UTIL_RATIO", &R::fp32_pct, ratio},
    {1008, "FP16A", "PROF_PIPE_FP16_ACTIVE", "PROF_FP16_UTIL_RATIO", &R::fp16_pct, ratio},
    {1009, "PCITX", "PROF_PCIE_TX_BYTES", "", &R::pcie_tx_bytes_per_s},
    {1010, "PCIRX", "PROF_PCIE_RX_BYTES", "", &R::pcie_rx_bytes_per_s},
    {1011, "NVLTX", "PROF_NVLINK_TX_BYTES", "", &R::nvlink_tx_bytes_per_s},
    {1012, "NVLRX", "PROF_NVLINK_RX_BYTES", "", &R::nvlink_rx_bytes_per_s},
    {1016, "INTAC", "PROF_PIPE_INT_ACTIVE", "PROF_INT_UTIL_RATIO", &R::int_pct, ratio},
    // The names in base units that dcgm-exporter 4.9 brought.
    {0, "", "DEV_SM_CLOCK_HERTZ", "", &R::sm_clock_mhz, 1e-6},
    {0, "", "DEV_SM_MAX_CLOCK_HERTZ", "", &R::sm_clock_max_mhz, 1e-6},
    {0, "", "DEV_MEMORY_CLOCK_HERTZ", "", &R::memory_clock_mhz, 1e-6},
    {0, "", "DEV_GPU_ENERGY_JOULES_TOTAL", "", &R::energy_total_j},
    {0, "", "DEV_FB_CAPACITY_BYTES", "", &R::memory_total_bytes},
    {0, "", "DEV_FB_FREE_BYTES", "", &R::memory_free_bytes},
    {0, "", "DEV_FB_USED_BYTES", "", &R::memory_used_bytes},
    {0, "", "DEV_FB_RESERVED_BYTES", "", &R::memory_reserved_bytes},
    {0, "", "DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND", "", &R::nvlink_total_bytes_per_s},
    {0, "", "DEV_MEMORY_UTIL_RATIO", "", &R::memory_busy_pct, ratio},
    {0, "", "DEV_ENC_UTIL_RATIO", "", &R::encoder_pct, ratio},
    {0, "", "DEV_DEC_UTIL_RATIO", "", &R::decoder_pct, ratio},
    {0, "", "DEV_FAN_SPEED_RATIO", "", &R::fan_pct, ratio},
    {0, "", "DEV_GPU_UTIL_RATIO", "", &R::busy_pct, scale_by_version},
});

// dcgm-exporter 1.x wrote "dcgm_" and the field's name without "DEV_", but for these.
constexpr auto version_1_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"GPU_UTILIZATION", "GPU_UTIL"},
    {"MEM_COPY_UTILIZATION", "MEM_COPY_UTIL"},
    {"ENC_UTILIZATION", "ENC_UTIL"},
    {"DEC_UTILIZATION", "DEC_UTIL"},
    {"MEMORY_CLOCK", "MEM_CLOCK"},
    {"ECC_SBE_VOLATILE_TOTAL", "ECC_SBE_VOL_TOTAL"},
    {"ECC_DBE_VOLATILE_TOTAL", "ECC_DBE_VOL_TOTAL"},
});

bool take_prefix_in_any_case(std::string_view& text, std::string_view prefix) {
  if (!equals_ignoring_case(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

bool is_dcgm_name(std::string_view name) { return take_prefix_in_any_case(name, "DCGM_"); }

std::span<const DcgmField> dcgm_fields() { return fields; }

const DcgmField* find_dcgm_field(std::string_view name) {
  if (!take_prefix_in_any_case(name, "DCGM_")) return nullptr;
  std::string respelt;
  if (!take_prefix_in_any_case(name, "FI_")) {
    for (const auto& [old_name, new_name] : version_1_names) {
      if (equals_ignoring_case(name, old_name)) name = new_name;
    }
    name = respelt = "DEV_" + std::string{name};
  }
  if (name.empty()) return nullptr;
  const auto* found = std::ranges::find_if(fields, [name](const DcgmField& field) {
    return equals_ignoring_case(field.name, name) || equals_ignoring_case(field.alias, name);
  });
  return found == fields.end() ? nullptr : found;
}

bool is_xid_count(std::string_view name) {
  return equals_ignoring_case(name, "DCGM_EXP_XID_ERRORS_COUNT") ||
         equals_ignoring_case(name, "DCGM_EXP_XID_ERRORS_TOTAL");
}

}  // namespace gpusol
