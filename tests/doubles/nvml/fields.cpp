// nvmlDeviceGetFieldValues. A GPU's "fields" has them by number, and a list there has a value for each link.
#include <climits>
#include <span>

#include "driven.hpp"
#include "scenario.hpp"

namespace {

using nvml_double::Call;

// These are figures that also have a function of their own. Those of power came with driver 530.
nvmlReturn_t give_power_field(const Call& call, nvmlDevice_t device, nvmlFieldValue_t& field) {
  if (field.fieldId == NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION)
    return Call::counter(call["energy_mj"], &field.value.ullVal);
  constexpr bool has_power_fields = DRIVER >= 530;
  const bool is_power =
      field.fieldId == NVML_FI_DEV_POWER_AVERAGE || field.fieldId == NVML_FI_DEV_POWER_INSTANT;
  if (!has_power_fields || (!is_power && field.fieldId != NVML_FI_DEV_POWER_CURRENT_LIMIT))
    return NVML_ERROR_NOT_SUPPORTED;
  field.valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
  if (!is_power || !is_driven(call))
    return call.number(is_power ? "power_mw" : "limit_mw", &field.value.uiVal);
  field.value.uiVal = static_cast<unsigned>(driven_power_mw(nvml_double::driven_load_of_period(device)));
  return NVML_SUCCESS;
}

}  // namespace

// As on the real driver, an NVLink counter asked for without the scope of all links gives one link's.
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
  return Call{device}([&](const Call& call) {
    const auto fields = call["fields"];
    for (auto& field : std::span{values, static_cast<std::size_t>(count)}) {
      field.valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
      const auto given = fields[std::to_string(field.fieldId)];
      if (given.error() != simdjson::SUCCESS) {
        field.nvmlReturn = give_power_field(call, device, field);
        continue;
      }
      const auto by_link = nvml_double::items(given);
      field.nvmlReturn =
          Call::counter(field.scopeId < by_link.size() ? by_link[field.scopeId] : given, &field.value.ullVal);
      const bool is_nvlink = field.fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ||
                             field.fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX;
      if (is_nvlink && field.scopeId != UINT_MAX) field.value.ullVal /= NVML_NVLINK_MAX_LINKS;
    }
    return NVML_SUCCESS;
  });
}
