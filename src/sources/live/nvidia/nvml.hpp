#pragma once

#include <nvml.h>

#include <span>
#include <string>

#include "base/reading.hpp"
#include "os/process/shared_library.hpp"

// NVML's functions, each looked up singly by its versioned name. Only the worker process loads them.
// Every one of them reads: none changes a GPU's state.
namespace gpusol::nvidia {

/// The three generations of a function that lists processes.
struct ProcessListFunction {
  ProcessListFunction(const SharedLibrary& library, const std::string& name);

  nvmlReturn_t (*function)(nvmlDevice_t, unsigned*, void*) = nullptr;
  std::size_t record_size = 0;
};

// Older drivers have only the deprecated forms.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct Nvml {
  explicit Nvml(SharedLibrary loaded) : library{loaded} {}

  static constexpr auto absent = NVML_ERROR_FUNCTION_NOT_FOUND;
  SharedLibrary library;
  GPUSOL_LIBRARY_FUNCTION(init, nvmlInit_v2);
  GPUSOL_LIBRARY_FUNCTION(library_version, nvmlSystemGetNVMLVersion);
  GPUSOL_LIBRARY_FUNCTION(count, nvmlDeviceGetCount_v2);
  GPUSOL_LIBRARY_FUNCTION(handle, nvmlDeviceGetHandleByIndex_v2);
  GPUSOL_LIBRARY_FUNCTION(uuid, nvmlDeviceGetUUID);
  GPUSOL_LIBRARY_FUNCTION(name, nvmlDeviceGetName);
  GPUSOL_LIBRARY_FUNCTION(pci_info, nvmlDeviceGetPciInfo_v3);
  GPUSOL_LIBRARY_FUNCTION(utilization, nvmlDeviceGetUtilizationRates);
  GPUSOL_LIBRARY_FUNCTION(samples, nvmlDeviceGetSamples);
  GPUSOL_LIBRARY_FUNCTION(memory, nvmlDeviceGetMemoryInfo_v2);
  GPUSOL_LIBRARY_FUNCTION(memory_v1, nvmlDeviceGetMemoryInfo);
  GPUSOL_LIBRARY_FUNCTION(memory_bus_width, nvmlDeviceGetMemoryBusWidth);
  GPUSOL_LIBRARY_FUNCTION(power, nvmlDeviceGetPowerUsage);
  GPUSOL_LIBRARY_FUNCTION(power_limit, nvmlDeviceGetEnforcedPowerLimit);
  GPUSOL_LIBRARY_FUNCTION(power_default_limit, nvmlDeviceGetPowerManagementDefaultLimit);
  GPUSOL_LIBRARY_FUNCTION(energy, nvmlDeviceGetTotalEnergyConsumption);
  GPUSOL_LIBRARY_FUNCTION(temperature, nvmlDeviceGetTemperatureV);
  GPUSOL_LIBRARY_FUNCTION(temperature_v1, nvmlDeviceGetTemperature);
  GPUSOL_LIBRARY_FUNCTION(fan, nvmlDeviceGetFanSpeed);
  GPUSOL_LIBRARY_FUNCTION(clock, nvmlDeviceGetClockInfo);
  GPUSOL_LIBRARY_FUNCTION(max_clock, nvmlDeviceGetMaxClockInfo);
  GPUSOL_LIBRARY_FUNCTION(clock_events, nvmlDeviceGetCurrentClocksEventReasons);
  GPUSOL_LIBRARY_FUNCTION(clock_events_v1, nvmlDeviceGetCurrentClocksThrottleReasons);
  GPUSOL_LIBRARY_FUNCTION(encoder, nvmlDeviceGetEncoderUtilization);
  GPUSOL_LIBRARY_FUNCTION(decoder, nvmlDeviceGetDecoderUtilization);
  GPUSOL_LIBRARY_FUNCTION(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration);
  GPUSOL_LIBRARY_FUNCTION(pcie_max_generation, nvmlDeviceGetMaxPcieLinkGeneration);
  GPUSOL_LIBRARY_FUNCTION(pcie_width, nvmlDeviceGetCurrPcieLinkWidth);
  GPUSOL_LIBRARY_FUNCTION(pcie_max_width, nvmlDeviceGetMaxPcieLinkWidth);
  GPUSOL_LIBRARY_FUNCTION(field_values, nvmlDeviceGetFieldValues);
  GPUSOL_LIBRARY_FUNCTION(process_utilization, nvmlDeviceGetProcessUtilization);
  GPUSOL_LIBRARY_FUNCTION(processes_utilization, nvmlDeviceGetProcessesUtilizationInfo);
  GPUSOL_LIBRARY_FUNCTION(create_events, nvmlEventSetCreate);
  GPUSOL_LIBRARY_FUNCTION(free_events, nvmlEventSetFree);
  GPUSOL_LIBRARY_FUNCTION(register_events, nvmlDeviceRegisterEvents);
  GPUSOL_LIBRARY_FUNCTION(wait_for_event, nvmlEventSetWait_v2);
  GPUSOL_LIBRARY_FUNCTION(mig_mode, nvmlDeviceGetMigMode);
  GPUSOL_LIBRARY_FUNCTION(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
  GPUSOL_LIBRARY_FUNCTION(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex);
  GPUSOL_LIBRARY_FUNCTION(gpu_instance_id, nvmlDeviceGetGpuInstanceId);
  GPUSOL_LIBRARY_FUNCTION(gpm_support, nvmlGpmQueryDeviceSupport);
  GPUSOL_LIBRARY_FUNCTION(gpm_allocate, nvmlGpmSampleAlloc);
  GPUSOL_LIBRARY_FUNCTION(gpm_free, nvmlGpmSampleFree);
  GPUSOL_LIBRARY_FUNCTION(gpm_sample, nvmlGpmSampleGet);
  GPUSOL_LIBRARY_FUNCTION(gpm_slice_sample, nvmlGpmMigSampleGet);
  GPUSOL_LIBRARY_FUNCTION(gpm_metrics, nvmlGpmMetricsGet);
  ProcessListFunction compute_processes{library, "nvmlDeviceGetComputeRunningProcesses"};
  ProcessListFunction graphics_processes{library, "nvmlDeviceGetGraphicsRunningProcesses"};
  ProcessListFunction mps_processes{library, "nvmlDeviceGetMPSComputeRunningProcesses"};
};
#pragma GCC diagnostic pop

/// Loads and starts NVML: the file at `path`, or the driver's if that is empty. An error has the
/// cause and the fix.
Result<Nvml> start_nvml(const std::string& path, const std::string& procfs);

/// The reason for a return code other than success.
Missing reason_for(nvmlReturn_t code);

/// The number in one of NVML's tagged unions.
Reading value_in(const nvmlValue_t& value, nvmlValueType_t type);

inline nvmlFieldValue_t field_request(unsigned id, unsigned scope = 0) {
  return {.fieldId = id, .scopeId = scope, .nvmlReturn = NVML_ERROR_NOT_SUPPORTED};
}

/// Fills in the requests, with one call.
void read_field_values(const Nvml& nvml, nvmlDevice_t device, std::span<nvmlFieldValue_t> fields);
Reading reading_in(const nvmlFieldValue_t& field);

/// Calls a function whose last argument receives a number.
template <class Number = unsigned>
Reading read_number(const auto& function, auto... arguments) {
  Number number{};
  const nvmlReturn_t code = function(arguments..., &number);
  return code == NVML_SUCCESS ? Reading{static_cast<double>(number)} : reason_for(code);
}

}  // namespace gpusol::nvidia
