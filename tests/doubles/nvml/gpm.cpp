// GPM, which refuses what the header forbids: a wrong version, or samples out of order, of two
// devices, or 100 ms or less apart.
#include <cmath>
#include <span>

#include "activity.hpp"
#include "driven.hpp"
#include "scenario.hpp"

#if DRIVER > 470

using nvml_double::Call;

struct nvmlGpmSample_st {
  nvmlDevice_t device = nullptr;
  double taken_at = 0;
  nvml_double::Activity activity;
};

constexpr std::array<unsigned, 3> pipe_ids{NVML_GPM_METRIC_ANY_TENSOR_UTIL, NVML_GPM_METRIC_FP32_UTIL,
                                           NVML_GPM_METRIC_DRAM_BW_UTIL};

namespace {

// Other metrics keep the scenario's values.
void follow_jobs(const nvml_double::DrivenLoad& load, nvmlGpmMetric_t& metric) {
  switch (metric.metricId) {
    case NVML_GPM_METRIC_GRAPHICS_UTIL: metric.value = load.busy; break;
    case NVML_GPM_METRIC_SM_UTIL: metric.value = load.sm; break;
    case NVML_GPM_METRIC_ANY_TENSOR_UTIL: metric.value = load.tensor; break;
    case NVML_GPM_METRIC_FP32_UTIL: metric.value = load.fp32; break;
    case NVML_GPM_METRIC_DRAM_BW_UTIL: metric.value = load.dram; break;
    case NVML_GPM_METRIC_SM_OCCUPANCY:
    case NVML_GPM_METRIC_INTEGER_UTIL:
    case NVML_GPM_METRIC_FP16_UTIL: metric.value *= load.sm / 100; break;
    default: break;
  }
}

}  // namespace

extern "C" {

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  return Call{device}([&](const Call& call) {
    support->isSupportedDevice = call["gpm"].is_object() ? 1 : 0;
    return support->version == 1 ? NVML_SUCCESS : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  });
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  return Call{}([&](const Call&) {
    *sample = std::make_unique<nvmlGpmSample_st>().release();
    return NVML_SUCCESS;
  });
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  const std::unique_ptr<nvmlGpmSample_st> owned{sample};
  return Call{}([](const Call&) { return NVML_SUCCESS; });
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  return Call{device}([&](const Call& call) {
    *sample = {.device = device, .taken_at = nvml_double::seconds_now()};
    if (call["simulated"].is_object()) sample->activity = nvml_double::shared_activity();
    return call["gpm"].is_object() ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
  });
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance, nvmlGpmSample_t sample) {
  return Call{device}([&](const Call& call) {
    const auto slices = nvml_double::items(call["slices"]);
    for (std::size_t slot = 0; slot < slices.size(); ++slot) {
      if (!slices[slot].is_object() || nvml_double::number(slices[slot]["instance"]) != instance) continue;
      return nvmlGpmSampleGet(nvml_double::handle_of(nvml_double::gpu_index(device), slot + 1), sample);
    }
    return NVML_ERROR_INVALID_ARGUMENT;
  });
}

// A null in "gpm" is NaN with a success code.
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  if (request->version != 1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  const auto& older = *request->sample1;
  const auto& newer = *request->sample2;
  if (older.device == nullptr || older.device != newer.device || newer.taken_at - older.taken_at <= 0.1) {
    return NVML_ERROR_INVALID_ARGUMENT;
  }
  return Call{newer.device}([&](const Call& call) {
    for (auto& metric : std::span{request->metrics}.first(request->numMetrics)) {
      const auto value = call["gpm"][std::to_string(metric.metricId)];
      metric.value = std::nan("");
      metric.nvmlReturn = value.is_null() ? NVML_SUCCESS : nvml_double::give(value, &metric.value);
      if (is_driven(call))
        follow_jobs(nvml_double::driven_load(newer.device, older.taken_at, newer.taken_at), metric);
      const auto pipe = std::ranges::find(pipe_ids, metric.metricId) - pipe_ids.begin();
      if (call["simulated"].is_object() && pipe < std::ssize(pipe_ids)) {
        metric.value =
            nvml_double::share_pct(older.activity, newer.activity, pipe, newer.taken_at - older.taken_at) +
            nvml_double::number<double>(call["simulated"]["gpm_error"]);
      }
    }
    return NVML_SUCCESS;
  });
}

}  // extern "C"

#endif
