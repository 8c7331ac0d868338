#pragma once

#include <cuda.h>

#include <optional>
#include <string>

#include "os/process/shared_library.hpp"

// CUDA's driver library, which PM sampling and `verify` need. Only workers load it.
namespace gpusol::nvidia {

struct CudaDriver {
  explicit CudaDriver(SharedLibrary loaded) : library{loaded} {}

  static constexpr auto absent = CUDA_ERROR_NOT_FOUND;
  SharedLibrary library;
  GPUSOL_LIBRARY_FUNCTION(init, cuInit);
  GPUSOL_LIBRARY_FUNCTION(driver_version, cuDriverGetVersion);
  GPUSOL_LIBRARY_FUNCTION(error_name, cuGetErrorName);
  GPUSOL_LIBRARY_FUNCTION(count, cuDeviceGetCount);
  GPUSOL_LIBRARY_FUNCTION(device, cuDeviceGet);
  GPUSOL_LIBRARY_FUNCTION(uuid, cuDeviceGetUuid_v2);
  GPUSOL_LIBRARY_FUNCTION(attribute, cuDeviceGetAttribute);
  GPUSOL_LIBRARY_FUNCTION(retain_context, cuDevicePrimaryCtxRetain);
  GPUSOL_LIBRARY_FUNCTION(set_context, cuCtxSetCurrent);
  GPUSOL_LIBRARY_FUNCTION(synchronize, cuCtxSynchronize);
  GPUSOL_LIBRARY_FUNCTION(allocate, cuMemAlloc_v2);
  GPUSOL_LIBRARY_FUNCTION(fill, cuMemsetD32_v2);
  GPUSOL_LIBRARY_FUNCTION(copy, cuMemcpyDtoDAsync_v2);
  GPUSOL_LIBRARY_FUNCTION(copy_to_host, cuMemcpyDtoH_v2);
  GPUSOL_LIBRARY_FUNCTION(load_module, cuModuleLoadData);
  GPUSOL_LIBRARY_FUNCTION(module_function, cuModuleGetFunction);
  GPUSOL_LIBRARY_FUNCTION(launch, cuLaunchKernel);

  /// The newest CUDA that the driver supports, as in 13000. 0 when it does not say.
  [[nodiscard]] int version() const;

  /// CUDA's own number for the GPU with that UUID, which need not be NVML's.
  [[nodiscard]] std::optional<int> ordinal_of(std::string_view wanted_uuid) const;

  /// An error that names the call and the code, unless the code is success.
  [[nodiscard]] Result<> check(std::string_view call, CUresult code) const;
};

/// Loads the library, and does not start CUDA yet.
Result<CudaDriver> load_cuda_driver();

/// "13.0" for 13000.
std::string cuda_version_text(int version);

}  // namespace gpusol::nvidia
