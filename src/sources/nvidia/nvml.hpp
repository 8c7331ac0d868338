#pragma once

#include <nvml.h>

#include <string>

#include "model/reading.hpp"
#include "platform/library.hpp"

// NVML's functions, each looked up singly by its versioned name. Only the worker process loads them.
// Every one of them reads: none changes a GPU's state.
namespace gpusol::nvidia {

template <class Function>
class NvmlFunction {
 public:
  NvmlFunction(const Library& library, const char* name) : function_{library.function<Function>(name)} {}

  template <class... Arguments>
  nvmlReturn_t operator()(Arguments... arguments) const {
    return function_ != nullptr ? function_(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }
  explicit operator bool() const { return function_ != nullptr; }

 private:
  Function* function_;
};

/// The three generations of a function that lists processes.
struct ProcessListFunction {
  ProcessListFunction(const Library& library, const std::string& name);

  nvmlReturn_t (*function)(nvmlDevice_t, unsigned*, void*) = nullptr;
  std::size_t record_size = 0;
};

// Ties each member's type to the header's declaration of the symbol that it loads.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them.
#define GPUSOL_NVML_FUNCTION(member, symbol) \
  NvmlFunction<decltype(::symbol)> member { library, #symbol }
// NOLINTEND(bugprone-macro-parentheses)

// Older drivers have only the deprecated forms.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct Nvml {
  explicit Nvml(Library loaded) : library{loaded} {}

  Library library;
  GPUSOL_NVML_FUNCTION(init, nvmlInit_v2);
  GPUSOL_NVML_FUNCTION(library_version, nvmlSystemGetNVMLVersion);
  GPUSOL_NVML_FUNCTION(count, nvmlDeviceGetCount_v2);
  GPUSOL_NVML_FUNCTION(handle, nvmlDeviceGetHandleByIndex_v2);
  GPUSOL_NVML_FUNCTION(uuid, nvmlDeviceGetUUID);
  GPUSOL_NVML_FUNCTION(name, nvmlDeviceGetName);
  GPUSOL_NVML_FUNCTION(pci_info, nvmlDeviceGetPciInfo_v3);
  GPUSOL_NVML_FUNCTION(utilization, nvmlDeviceGetUtilizationRates);
  GPUSOL_NVML_FUNCTION(samples, nvmlDeviceGetSamples);
  GPUSOL_NVML_FUNCTION(memory, nvmlDeviceGetMemoryInfo_v2);
  GPUSOL_NVML_FUNCTION(memory_v1, nvmlDeviceGetMemoryInfo);
  GPUSOL_NVML_FUNCTION(power, nvmlDeviceGetPowerUsage);
  GPUSOL_NVML_FUNCTION(power_limit, nvmlDeviceGetEnforcedPowerLimit);
  GPUSOL_NVML_FUNCTION(power_default_limit, nvmlDeviceGetPowerManagementDefaultLimit);
  GPUSOL_NVML_FUNCTION(energy, nvmlDeviceGetTotalEnergyConsumption);
  GPUSOL_NVML_FUNCTION(temperature, nvmlDeviceGetTemperatureV);
  GPUSOL_NVML_FUNCTION(temperature_v1, nvmlDeviceGetTemperature);
  GPUSOL_NVML_FUNCTION(fan, nvmlDeviceGetFanSpeed);
  GPUSOL_NVML_FUNCTION(clock, nvmlDeviceGetClockInfo);
  GPUSOL_NVML_FUNCTION(max_clock, nvmlDeviceGetMaxClockInfo);
  GPUSOL_NVML_FUNCTION(clock_events, nvmlDeviceGetCurrentClocksEventReasons);
  GPUSOL_NVML_FUNCTION(clock_events_v1, nvmlDeviceGetCurrentClocksThrottleReasons);
  GPUSOL_NVML_FUNCTION(encoder, nvmlDeviceGetEncoderUtilization);
  GPUSOL_NVML_FUNCTION(decoder, nvmlDeviceGetDecoderUtilization);
  GPUSOL_NVML_FUNCTION(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration);
  GPUSOL_NVML_FUNCTION(pcie_max_generation, nvmlDeviceGetMaxPcieLinkGeneration);
  GPUSOL_NVML_FUNCTION(pcie_width, nvmlDeviceGetCurrPcieLinkWidth);
  GPUSOL_NVML_FUNCTION(pcie_max_width, nvmlDeviceGetMaxPcieLinkWidth);
  GPUSOL_NVML_FUNCTION(field_values, nvmlDeviceGetFieldValues);
  GPUSOL_NVML_FUNCTION(process_utilization, nvmlDeviceGetProcessUtilization);
  GPUSOL_NVML_FUNCTION(mig_mode, nvmlDeviceGetMigMode);
  GPUSOL_NVML_FUNCTION(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
  GPUSOL_NVML_FUNCTION(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex);
  GPUSOL_NVML_FUNCTION(gpu_instance_id, nvmlDeviceGetGpuInstanceId);
  GPUSOL_NVML_FUNCTION(gpm_support, nvmlGpmQueryDeviceSupport);
  GPUSOL_NVML_FUNCTION(gpm_allocate, nvmlGpmSampleAlloc);
  GPUSOL_NVML_FUNCTION(gpm_free, nvmlGpmSampleFree);
  GPUSOL_NVML_FUNCTION(gpm_sample, nvmlGpmSampleGet);
  GPUSOL_NVML_FUNCTION(gpm_slice_sample, nvmlGpmMigSampleGet);
  GPUSOL_NVML_FUNCTION(gpm_metrics, nvmlGpmMetricsGet);
  ProcessListFunction compute_processes{library, "nvmlDeviceGetComputeRunningProcesses"};
  ProcessListFunction graphics_processes{library, "nvmlDeviceGetGraphicsRunningProcesses"};
  ProcessListFunction mps_processes{library, "nvmlDeviceGetMPSComputeRunningProcesses"};
};
#pragma GCC diagnostic pop
#undef GPUSOL_NVML_FUNCTION

/// Loads and starts NVML: the file at `path`, or the driver's if that is empty. An error has the
/// cause and the fix.
Result<Nvml> start_nvml(const std::string& path, const std::string& procfs);

/// The reason for a return code other than success.
Missing reason_for(nvmlReturn_t code);

/// The number in one of NVML's tagged unions.
Reading value_in(const nvmlValue_t& value, nvmlValueType_t type);

/// Calls a function whose last argument receives a number.
template <class Number = unsigned>
Reading read_number(const auto& function, auto... arguments) {
  Number number{};
  const nvmlReturn_t code = function(arguments..., &number);
  return code == NVML_SUCCESS ? Reading{static_cast<double>(number)} : reason_for(code);
}

}  // namespace gpusol::nvidia
