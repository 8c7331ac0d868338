#include "sources/logs/column_names.hpp"

#include <map>
#include <utility>

#include "base/strings.hpp"
#include "sources/dcgm/fields.hpp"

namespace gpusol {
namespace {

using R = GpuReadings;
using Dictionary = std::map<std::string, Column, std::less<>>;

/// `names` are separated by spaces.
struct Entry {
  std::string_view names;
  Column column;
};

Dictionary dictionary_of(std::initializer_list<Entry> entries) {
  Dictionary dictionary;
  for (const auto& entry : entries) {
    for (const auto name : split(entry.names, ' ')) dictionary.emplace(column_name(name).key, entry.column);
  }
  return dictionary;
}

Column vendor(GpuField field, double scale = 1, SolSource source = SolSource::Gpm) {
  Column column = reading_column(field, scale);
  column.from_vendor = true;
  if (column.sol_source != SolSource::None) column.sol_source = source;
  return column;
}

Column weak(GpuField field) {
  Column column = vendor(field);
  column.weak = true;
  return column;
}

Column flag(std::uint64_t bit) {
  return {.role = Role::ThrottleFlag, .throttle_bit = bit, .from_vendor = true};
}

Dictionary general_columns() {
  auto dictionary = dictionary_of({
      {"timestamp time datetime", {.role = Role::Timestamp, .scale = 0}},
      {"date", {.role = Role::Date}},
      {"index idx gpu gpu_id gpu_index", {.role = Role::AnyId}},
      {"uuid gpu_uuid", {.role = Role::Uuid}},
      {"pci.bus_id gpu_bus_id pci_address", {.role = Role::PciAddress}},
      {"hostname host node", {.role = Role::Node}},
      {"name gpu_name modelName gpu_model", {.role = Role::Name}},
      {"GPU_I_ID", {.role = Role::Instance}},
      {"metric_name __name__", {.role = Role::MetricName}},
      // nvidia-smi --query-gpu. A header has the long form of a name that was asked for by its short one.
      {"utilization.gpu", vendor(&R::busy_pct)},
      {"utilization.memory", vendor(&R::memory_busy_pct)},
      {"utilization.encoder", vendor(&R::encoder_pct)},
      {"utilization.decoder", vendor(&R::decoder_pct)},
      {"memory.used", vendor(&R::memory_used_bytes, mebibyte)},
      {"memory.free", vendor(&R::memory_free_bytes, mebibyte)},
      {"memory.reserved", vendor(&R::memory_reserved_bytes, mebibyte)},
      {"memory.total", vendor(&R::memory_total_bytes, mebibyte)},
      {"power.draw", vendor(&R::power_w)},
      {"power.draw.average power.draw.instant", weak(&R::power_w)},
      {"enforced.power.limit", vendor(&R::power_limit_w)},
      {"power.limit", weak(&R::power_limit_w)},
      {"power.default_limit", vendor(&R::power_default_limit_w)},
      {"temperature.gpu", vendor(&R::temperature_c)},
      {"temperature.memory", vendor(&R::memory_temperature_c)},
      {"fan.speed", vendor(&R::fan_pct)},
      {"clocks.current.sm clocks.sm", vendor(&R::sm_clock_mhz)},
      {"clocks.current.graphics clocks.gr", weak(&R::sm_clock_mhz)},
      {"clocks.max.sm", vendor(&R::sm_clock_max_mhz)},
      {"clocks.max.graphics clocks.max.gr", weak(&R::sm_clock_max_mhz)},
      {"clocks.current.memory clocks.mem", vendor(&R::memory_clock_mhz)},
      {"pcie.link.gen.current pcie.link.gen.gpucurrent", vendor(&R::pcie_generation)},
      {"pcie.link.gen.max", vendor(&R::pcie_max_generation)},
      {"pcie.link.width.current", vendor(&R::pcie_width)},
      {"pcie.link.width.max", vendor(&R::pcie_max_width)},
      {"ecc.errors.corrected.volatile.total", vendor(&R::ecc_corrected_total)},
      {"ecc.errors.uncorrected.volatile.total", vendor(&R::ecc_uncorrected_total)},
  });
  const auto reasons = dictionary_of({{"active", vendor(&R::throttle)},
                                      {"sw_power_cap", flag(0x4)},
                                      {"hw_slowdown", flag(0x8)},
                                      {"sync_boost", flag(0x10)},
                                      {"sw_thermal_slowdown", flag(0x20)},
                                      {"hw_thermal_slowdown", flag(0x40)},
                                      {"hw_power_brake_slowdown", flag(0x80)}});
  for (const auto& [reason, column] : reasons) {
    dictionary.emplace("clockseventreasons" + reason, column);
    dictionary.emplace("clocksthrottlereasons" + reason, column);
  }
  for (const auto& field : dcgm_fields()) {
    for (const auto name : {field.name, field.alias}) {
      if (name.empty() || field.scale == scale_by_version) continue;
      dictionary.emplace("dcgmfi" + column_name(name).key, vendor(field.field, field.scale, SolSource::Dcgm));
    }
  }
  return dictionary;
}

Dictionary smi_dmon_columns() {
  return dictionary_of({
      {"sm", vendor(&R::busy_pct)},  // Not SM activity, despite the name.
      {"mem", vendor(&R::memory_busy_pct)},
      {"enc", vendor(&R::encoder_pct)},
      {"dec", vendor(&R::decoder_pct)},
      {"pwr", vendor(&R::power_w)},
      {"temp gtemp", vendor(&R::temperature_c)},
      {"mtemp", vendor(&R::memory_temperature_c)},
      {"mclk", vendor(&R::memory_clock_mhz)},
      {"pclk", vendor(&R::sm_clock_mhz)},
      {"fb", vendor(&R::memory_used_bytes, mebibyte)},
      {"rxpci", vendor(&R::pcie_rx_bytes_per_s, 1e6)},
      {"txpci", vendor(&R::pcie_tx_bytes_per_s, 1e6)},
      {"sbecc", vendor(&R::ecc_corrected_total)},
      {"dbecc", vendor(&R::ecc_uncorrected_total)},
      {"pviol", flag(0x4)},
      {"tviol", flag(0x20)},
      // From --gpm-metrics.
      {"gract", vendor(&R::graphics_pct)},
      {"smutil", vendor(&R::sm_active_pct)},
      {"smocc", vendor(&R::occupancy_pct)},
      {"mmaact", vendor(&R::tensor_pct)},
      {"intutil", vendor(&R::int_pct)},
      {"fp16", vendor(&R::fp16_pct)},
      {"fp32", vendor(&R::fp32_pct)},
      {"fp64", vendor(&R::fp64_pct)},
      {"dram", vendor(&R::dram_pct)},
  });
}

Dictionary dcgmi_dmon_columns() {
  auto dictionary = dictionary_of({{"entity", {.role = Role::Entity}}});
  for (const auto& field : dcgm_fields()) {
    if (field.id == 0) continue;
    const Column column = vendor(field.field, field.scale, SolSource::Dcgm);
    dictionary.emplace(lower_case(field.tag), column);
    dictionary.emplace(std::to_string(field.id), column);
  }
  return dictionary;
}

Dictionary gpusol_columns() {
  auto dictionary =
      dictionary_of({{"throttle", reading_column(&R::throttle)}, {"instance_id", {.role = Role::Instance}}});
  for (const auto& metric : gpu_metrics)
    dictionary.emplace(column_name(metric.key).key, reading_column(metric.field));
  return dictionary;
}

}  // namespace

std::optional<Column> known_column(std::string_view key, Dialect dialect) {
  static const std::array dictionaries{general_columns(), smi_dmon_columns(), dcgmi_dmon_columns(),
                                       gpusol_columns()};
  for (const Dialect candidate : {dialect, Dialect::General}) {
    const auto& dictionary = dictionaries.at(std::to_underlying(candidate));
    if (const auto found = dictionary.find(key); found != dictionary.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace gpusol
