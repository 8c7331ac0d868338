// A GPU's "xids" is a list that a test may extend. As in the driver, only those after the registration are
// events.

#include "scenario.hpp"

using nvml_double::Call;
using nvml_double::items;

struct nvmlEventSet_st {
  nvmlDevice_t device = nullptr;
  std::size_t given = 0;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  return Call{}([&](const Call&) {
    *set = new nvmlEventSet_st;
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  delete set;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  return Call{device}([&](const Call& call) {
    *set = {device, items(call["xids"]).size()};
    return types == nvmlEventTypeXidCriticalError ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* data, unsigned /*timeoutms*/) {
  const Call call{set->device};
  const auto xids = items(call["xids"]);
  if (set->given >= xids.size()) return NVML_ERROR_TIMEOUT;
  *data = {.device = set->device,
           .eventType = nvmlEventTypeXidCriticalError,
           .eventData = nvml_double::number(xids[set->given++])};
  return NVML_SUCCESS;
}
