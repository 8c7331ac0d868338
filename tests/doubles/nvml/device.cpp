// The functions that every driver generation has.
#include <chrono>
#include <cmath>

#include "driven.hpp"
#include "scenario.hpp"

using nvml_double::Call;
using nvml_double::handle_of;
using nvml_double::items;
using nvml_double::number;

namespace {

unsigned long long microseconds_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

// NVML's rule for lists: too little room is an error that says how much is needed.
nvmlReturn_t give_list(const auto& list, auto* out, unsigned* count, const auto& convert) {
  if (list.empty()) return NVML_ERROR_NOT_FOUND;
  if (std::exchange(*count, static_cast<unsigned>(list.size())) < list.size() || out == nullptr)
    return NVML_ERROR_INSUFFICIENT_SIZE;
  for (const auto& item : list) *out++ = convert(item);
  return NVML_SUCCESS;
}

// One for each period that has ended since that time, up to the 72 that the driver keeps.
std::vector<nvmlSample_t> driven_busy_samples(nvmlDevice_t device, unsigned long long since_us) {
  using nvml_double::busy_period_s;
  const double last_end_us =
      static_cast<double>(microseconds_now()) - (std::fmod(nvml_double::seconds_now(), busy_period_s) * 1e6);
  std::vector<nvmlSample_t> samples;
  for (int back = 71; back >= 0; --back) {
    const auto end_us = static_cast<unsigned long long>(last_end_us - (back * busy_period_s * 1e6));
    // The two clocks are not read at once, so a period's end varies a little from call to call.
    if (end_us < since_us + 50'000) continue;
    const auto busy = std::lround(nvml_double::driven_load_of_period(device, back).busy);
    samples.push_back({.timeStamp = end_us, .sampleValue = {.uiVal = static_cast<unsigned>(busy)}});
  }
  return samples;
}

}  // namespace

extern "C" {

nvmlReturn_t nvmlInit_v2() {
  return Call{}([](const Call&) { return NVML_SUCCESS; });
}
nvmlReturn_t nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }
const char* nvmlErrorString(nvmlReturn_t /*result*/) { return "an error that the double was told to give"; }

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return Call{}.text("driver", version, length);
}
nvmlReturn_t nvmlSystemGetNVMLVersion(char* version, unsigned length) {
  return Call{}.text("library", version, length);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  return Call{}([&](const Call& call) {
    *count = static_cast<unsigned>(items(call["gpus"]).size());
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  return Call{handle_of(index)}([&](const Call&) {
    *device = handle_of(index);
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) {
  *index = static_cast<unsigned>(nvml_double::gpu_index(device));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return Call{device}.text("name", name, length);
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return Call{device}.text("uuid", uuid, length);
}
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return Call{device}.text("pci", pci->busId, sizeof pci->busId);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  const Call call{device};
  if (call.fault() == 0 && is_driven(call)) {
    const auto load = nvml_double::driven_load_of_period(device);
    *utilization = {static_cast<unsigned>(std::lround(load.busy)), static_cast<unsigned>(load.dram)};
    return NVML_SUCCESS;
  }
  utilization->memory = number<unsigned>(call["memory_busy"]);
  return call.number("busy", &utilization->gpu);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  const Call call{device};
  memory->used = used_bytes(call, device) + number(call["reserved"]);
  memory->free = number(call["total"]) - memory->used;
  return call.number("total", &memory->total);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  const Call call{device};
  if (call.fault() != 0 || !is_driven(call)) return call.number("power_mw", power);
  *power = static_cast<unsigned>(driven_power_mw(nvml_double::driven_load_of_period(device)));
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned* limit) {
  return Call{device}.number("limit_mw", limit);
}
nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned* limit) {
  return Call{device}.number("default_limit_mw", limit);
}
nvmlReturn_t nvmlDeviceGetMemoryBusWidth(nvmlDevice_t device, unsigned* bits) {
  return Call{device}.number("bus_bits", bits);
}
nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned* speed) {
  return Call{device}.number("fan", speed);
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned* value) {
  return Call{device}.number("pcie_generation", value);
}
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* value) {
  return Call{device}.number("pcie_max_generation", value);
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* value) {
  return Call{device}.number("pcie_width", value);
}
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned* value) {
  return Call{device}.number("pcie_max_width", value);
}
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  return Call{device}.number("instance", id);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* energy) {
  return Call{device}([&](const Call& call) { return Call::counter(call["energy_mj"], energy); });
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* celsius) {
  return Call{device}.number("temperature", celsius);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* mask) {
  return Call{device}.number("throttle", mask);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  return Call{device}.number(type == NVML_CLOCK_MEM ? "memory_clock" : "sm_clock", clock);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  return Call{device}.number(type == NVML_CLOCK_MEM ? "memory_clock" : "sm_clock_max", clock);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned* utilization,
                                             unsigned* period_us) {
  *period_us = 167'000;
  return Call{device}.number("encoder", utilization);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned* utilization,
                                             unsigned* period_us) {
  *period_us = 167'000;
  return Call{device}.number("decoder", utilization);
}

// The scenario's own samples are always new ones.
nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type, unsigned long long since,
                                  nvmlValueType_t* value_type, unsigned* count, nvmlSample_t* samples) {
  return Call{device}([&](const Call& call) {
    const auto list = call[type == NVML_TOTAL_POWER_SAMPLES ? "power_samples" : "busy_samples"];
    if (!list.is_array()) return NVML_ERROR_NOT_SUPPORTED;
    *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
    if (is_driven(call) && type == NVML_GPU_UTILIZATION_SAMPLES)
      return give_list(driven_busy_samples(device, since), samples, count, std::identity{});
    return give_list(items(list), samples, count, [](const auto& item) {
      return nvmlSample_t{.timeStamp = microseconds_now(), .sampleValue = {.uiVal = number<unsigned>(item)}};
    });
  });
}

// Only processes with "busy" have a sample. "process_samples" adds ones for PIDs that are not listed.
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long /*since*/) {
  return Call{device}([&](const Call& call) {
    auto active = items(call["process_samples"]);
    for (const auto& process : items(call["processes"])) {
      if (process["busy"].is_number()) active.push_back(process);
    }
    return give_list(active, samples, count, [](const auto& item) {
      return nvmlProcessUtilizationSample_t{.pid = number<unsigned>(item["pid"]),
                                            .timeStamp = microseconds_now(),
                                            .smUtil = number<unsigned>(item["busy"])};
    });
  });
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* pending) {
  return Call{device}([&](const Call& call) {
    *current = *pending = call["slices"].is_array() ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  *count = 7;
  return Call{device}([](const Call&) { return NVML_SUCCESS; });
}

// A null in "slices" is an empty slot.
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* slice) {
  return Call{device}([&](const Call& call) {
    *slice = handle_of(nvml_double::gpu_index(device), index + 1);
    return call["slices"].at(index).is_object() ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
  });
}

}  // extern "C"
