// The functions that differ between drivers. DRIVER is 470, 535 (an early one) or 580.
#include <cstring>

#include "driven.hpp"
#include "scenario.hpp"

using nvml_double::Call;
using nvml_double::number;

namespace {

nvmlReturn_t give_processes(const Call& call, nvmlDevice_t device, std::string_view key, void* out,
                            unsigned* count, std::size_t record_size) {
  return call([&](const Call&) {
    std::vector<nvmlProcessInfo_v1_t> list;
    for (const auto& process : nvml_double::items(call[key]))
      list.emplace_back(number<unsigned>(process["pid"]), number(process["memory"]));
    if (is_driven(call) && key == "processes") {
      for (const auto& [pid, memory_bytes] : nvml_double::driven_processes(device))
        list.emplace_back(pid + number<unsigned>(call["driven"]["pid_offset"]), memory_bytes);
    }
    if (std::exchange(*count, static_cast<unsigned>(list.size())) < list.size())
      return NVML_ERROR_INSUFFICIENT_SIZE;
    auto* bytes = static_cast<char*>(out);
    for (const auto& record : list) {
      std::memset(bytes, 0xff, record_size);  // No MIG instance.
      std::memcpy(bytes, &record, sizeof record);
      bytes += record_size;
    }
    return NVML_SUCCESS;
  });
}

}  // namespace

extern "C" {

#if DRIVER == 470

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                                  nvmlProcessInfo_v1_t* infos) {
  return give_processes(Call{device}, device, "processes", infos, count, sizeof *infos);
}

#else

constexpr std::size_t record_size = DRIVER == 535 ? 32 : sizeof(nvmlProcessInfo_t);

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* infos) {
  return give_processes(Call{device}, device, "processes", infos, count, record_size);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                      nvmlProcessInfo_t* infos) {
  return give_processes(Call{device}, device, "graphics_processes", infos, count, record_size);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                        nvmlProcessInfo_t* infos) {
  return give_processes(Call{device}, device, "mps_processes", infos, count, record_size);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  const Call call{device};
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  memory->used = used_bytes(call, device);
  memory->reserved = number(call["reserved"]);
  memory->free = number(call["total"]) - memory->used - memory->reserved;
  return call.number("total", &memory->total);
}

nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t /*device*/,
                                                 nvmlConfComputeMemSizeInfo_t* /*info*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

#endif

#if DRIVER == 580

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t /*device*/,
                                                   nvmlProcessDetailList_t* /*list*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetProcessesUtilizationInfo(nvmlDevice_t device,
                                                   nvmlProcessesUtilizationInfo_t* request) {
  if (request->version != nvmlProcessesUtilizationInfo_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return Call{device}([&](const Call& call) {
    auto active = nvml_double::items(call["processes"]);
    std::erase_if(active, [](const auto& process) { return !process["busy"].is_number(); });
    if (active.empty()) return NVML_ERROR_NOT_FOUND;
    if (std::exchange(request->processSamplesCount, static_cast<unsigned>(active.size())) < active.size())
      return NVML_ERROR_INSUFFICIENT_SIZE;
    for (auto* entry = request->procUtilArray; const auto& process : active)
      *entry++ = {.pid = number<unsigned>(process["pid"]), .smUtil = number<unsigned>(process["busy"])};
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* temperature) {
  if (temperature->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return Call{device}.number("temperature", &temperature->temperature);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* mask) {
  return Call{device}.number("throttle", mask);
}

#endif

}  // extern "C"
