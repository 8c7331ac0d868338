#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <cupti_version.h>

#include <expected>
#include <string_view>

#include "os/process/shared_library.hpp"

// CUPTI's functions for PM sampling. Only workers load them.
namespace gpusol::nvidia {

struct CuptiError {
  std::string_view call;
  CUptiResult code;
};

template <class T = void>
using CuptiResult = std::expected<T, CuptiError>;

/// A function that takes one struct. CUPTI refuses a struct larger than it knows, so each call
/// states the size that CUPTI 12.6 has, whatever the header has added since.
template <class Params>
class CuptiFunction {
 public:
  CuptiFunction(const SharedLibrary& library, const char* name, std::size_t size)
      : function_{library, name}, name_{name}, size_{size} {}

  /// Returns the struct with what CUPTI put into it.
  CuptiResult<Params> operator()(Params params) const {
    params.structSize = size_;
    if (const auto code = function_(&params); code != CUPTI_SUCCESS)
      return std::unexpected{CuptiError{name_, code}};
    return params;
  }

 private:
  LibraryFunction<CUptiResult(Params*), CUPTI_ERROR_API_NOT_IMPLEMENTED> function_;
  std::string_view name_;
  std::size_t size_;
};

template <class Params>
Params params_of(CUptiResult (*)(Params*));

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them.
#define GPUSOL_CUPTI_FUNCTION(member, symbol, last_field)                                   \
  CuptiFunction<decltype(params_of(::symbol))> member {                                     \
    library, #symbol, CUPTI_PROFILER_STRUCT_SIZE(decltype(params_of(::symbol)), last_field) \
  }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(bugprone-sizeof-expression): a last field can be a pointer.
struct Cupti {
  explicit Cupti(SharedLibrary loaded) : library{loaded} {}

  static constexpr auto absent = CUPTI_ERROR_API_NOT_IMPLEMENTED;
  SharedLibrary library;
  GPUSOL_LIBRARY_FUNCTION(version, cuptiGetVersion);
  GPUSOL_CUPTI_FUNCTION(initialize, cuptiProfilerInitialize, pPriv);
  GPUSOL_CUPTI_FUNCTION(deinitialize, cuptiProfilerDeInitialize, pPriv);
  GPUSOL_CUPTI_FUNCTION(chip_name, cuptiDeviceGetChipName, pChipName);

  // The host half needs no GPU.
  GPUSOL_CUPTI_FUNCTION(supported_chips, cuptiProfilerHostGetSupportedChips, ppChipNames);
  GPUSOL_CUPTI_FUNCTION(open_host, cuptiProfilerHostInitialize, pHostObject);
  GPUSOL_CUPTI_FUNCTION(close_host, cuptiProfilerHostDeinitialize, pHostObject);
  GPUSOL_CUPTI_FUNCTION(base_metrics, cuptiProfilerHostGetBaseMetrics, numMetrics);
  GPUSOL_CUPTI_FUNCTION(add_metrics, cuptiProfilerHostConfigAddMetrics, numMetrics);
  GPUSOL_CUPTI_FUNCTION(config_size, cuptiProfilerHostGetConfigImageSize, configImageSize);
  GPUSOL_CUPTI_FUNCTION(config_image, cuptiProfilerHostGetConfigImage, pConfigImage);
  GPUSOL_CUPTI_FUNCTION(passes, cuptiProfilerHostGetNumOfPasses, numOfPasses);
  GPUSOL_CUPTI_FUNCTION(evaluate, cuptiProfilerHostEvaluateToGpuValues, pMetricValues);

  GPUSOL_CUPTI_FUNCTION(availability, cuptiPmSamplingGetCounterAvailability, pCounterAvailabilityImage);
  GPUSOL_CUPTI_FUNCTION(enable, cuptiPmSamplingEnable, pPmSamplingObject);
  GPUSOL_CUPTI_FUNCTION(configure, cuptiPmSamplingSetConfig, triggerMode);
  GPUSOL_CUPTI_FUNCTION(data_size, cuptiPmSamplingGetCounterDataSize, counterDataSize);
  GPUSOL_CUPTI_FUNCTION(reset_data, cuptiPmSamplingCounterDataImageInitialize, pCounterData);
  GPUSOL_CUPTI_FUNCTION(start, cuptiPmSamplingStart, pPmSamplingObject);
  GPUSOL_CUPTI_FUNCTION(decode, cuptiPmSamplingDecodeData, overflow);
  GPUSOL_CUPTI_FUNCTION(data_info, cuptiPmSamplingGetCounterDataInfo, numCompletedSamples);
  GPUSOL_CUPTI_FUNCTION(sample_info, cuptiPmSamplingCounterDataGetSampleInfo, endTimestamp);
  GPUSOL_CUPTI_FUNCTION(stop, cuptiPmSamplingStop, pPmSamplingObject);
  GPUSOL_CUPTI_FUNCTION(disable, cuptiPmSamplingDisable, pPmSamplingObject);
};
// NOLINTEND(bugprone-sizeof-expression)
#undef GPUSOL_CUPTI_FUNCTION

}  // namespace gpusol::nvidia
