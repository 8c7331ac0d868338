// The host half. Every chip has the same metrics, and those under "second_pass" fit with no other.
#include <cupti_version.h>

#include <algorithm>
#include <span>

#include "double.hpp"

using cupti_double::admit;
using cupti_double::Call;
using nvml_double::items;
using nvml_double::number;

struct CUpti_Profiler_Host_Object {
  std::vector<std::string> metrics;
};

namespace {

// The first three are the simulated pipes, in their order. The last is Turing's name for the first.
std::array<const char*, 14> base_names{"sm__pipe_tensor_cycles_active_realtime",
                                       "sm__inst_executed_pipe_fma_realtime",
                                       "dramc__throughput",
                                       "sm__cycles_active",
                                       "sm__inst_executed_realtime",
                                       "lts__t_sectors",
                                       "l1tex__data_pipe_lsu_wavefronts",
                                       "sm__inst_executed_pipe_alu_realtime",
                                       "sm__pipe_fp64_cycles_active",
                                       "tpc__warps_active_realtime",
                                       "gr__cycles_active",
                                       "sm__inst_executed_pipe_xu_realtime",
                                       "pcie__throughput",
                                       "sm__pipe_shared_cycles_active_realtime"};

std::string_view base_of(std::string_view metric) {
  return metric.substr(0, metric.find(".avg.pct_of_peak_sustained_elapsed"));
}

double value_of(const cupti_double::Sample& sample, std::string_view metric) {
  if (sample.garbage) return 100;
  const Call call{nvml_double::handle_of(sample.gpu)};
  const auto pipe = std::ranges::find(base_names, base_of(metric)) - base_names.begin();
  if (call["simulated"].is_object() && pipe < std::ssize(sample.simulated))
    return sample.simulated.at(pipe) + number<double>(call["simulated"]["pm_error"]);
  const auto value = call["pm"]["values"][base_of(metric)];
  return number<double>(value.is_array() ? value.at(sample.phase) : value);
}

}  // namespace

extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  const Call call;
  *version = number<uint32_t>(call["cupti"]);
  return static_cast<CUptiResult>(call.fault());
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* params) {
  if (const auto code = admit(Call{}, params, 48)) return code;
  if (params->profilerType != CUPTI_PROFILER_TYPE_PM_SAMPLING) return CUPTI_ERROR_INVALID_PARAMETER;
  params->pHostObject = std::make_unique<CUpti_Profiler_Host_Object>().release();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* params) {
  const std::unique_ptr<CUpti_Profiler_Host_Object> owned{params->pHostObject};
  return admit(Call{}, params, 24);
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params* params) {
  params->ppMetricNames = base_names.data();
  params->numMetrics = params->metricType == CUPTI_METRIC_TYPE_COUNTER ? base_names.size() : 0;
  return admit(Call{}, params, 48);
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* params) {
  for (const std::string_view name : std::span{params->ppMetricNames, params->numMetrics}) {
    if (base_of(name) == name || !std::ranges::contains(base_names, base_of(name)))
      return CUPTI_ERROR_INVALID_METRIC_NAME;
    params->pHostObject->metrics.emplace_back(name);
  }
  return admit(Call{}, params, 40);
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* params) {
  params->configImageSize = cupti_double::config_size;
  return admit(Call{}, params, 32);
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* params) {
  const Call call;
  if (params->configImageSize != cupti_double::config_size) return CUPTI_ERROR_INVALID_PARAMETER;
  const auto& metrics = params->pHostObject->metrics;
  const bool too_many = std::ranges::any_of(items(call["second_pass"]), [&](const auto& name) {
    return std::ranges::contains(metrics, name.get_string().value(), base_of);
  });
  std::ranges::fill(std::span{params->pConfigImage, params->configImageSize}, too_many ? 2 : 1);
  return admit(call, params, 40);
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* params) {
  params->numOfPasses = *params->pConfigImage;
  return admit(Call{}, params, 40);
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* params) {
  const auto* sample = cupti_double::sample_in(params->pCounterDataImage, params->rangeIndex);
  if (sample == nullptr) return cupti_double::out_of_order("no such sample");
  for (std::size_t i = 0; i < params->numMetrics; ++i)
    params->pMetricValues[i] = value_of(*sample, params->ppMetricNames[i]);
  return admit(Call{nvml_double::handle_of(sample->gpu)}, params, 72);
}

}  // extern "C"
