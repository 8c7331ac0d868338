#include "sources/live/nvidia/nvml.hpp"

#include <array>

#include "base/strings.hpp"
#include "sources/live/nvidia/driver_folders.hpp"
#include "sources/live/nvidia/kernel_module.hpp"

namespace gpusol::nvidia {
namespace {

Result<SharedLibrary> load(const std::string& path) {
  if (!path.empty()) {
    auto library = SharedLibrary::open(path);
    if (!library)
      return failure("NVML cannot be loaded: {}. Check the path given with --nvml", library.error());
    return library;
  }
  const auto found = SharedLibrary::find("libnvidia-ml.so.1", driver_folders);
  if (!found)
    return failure("NVML cannot be loaded: {}. To use that file all the same, name it with --nvml",
                   found.error());
  if (!*found) {
    return failure(
        "No NVIDIA driver: libnvidia-ml.so.1 was not found. If this machine has an NVIDIA GPU, install its "
        "driver. A container needs --gpus all, with 'utility' in NVIDIA_DRIVER_CAPABILITIES");
  }
  return **found;
}

std::string library_version(const Nvml& nvml) {
  // The file is named libnvidia-ml.so.550.54.15, and NVML gives "12.550.54.15".
  std::string path = nvml.library.path();
  if (const auto at = path.rfind(".so.");
      at != std::string::npos && path.find('.', at + 4) != std::string::npos) {
    return path.substr(at + 4);
  }
  std::array<char, NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE + 1> text{};
  if (nvml.library_version(text.data(), unsigned{NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE}) != NVML_SUCCESS)
    return path;
  std::string_view version = text.data();
  if (version.find('.') <= 2) take_until(version, '.');
  return std::string{version};
}

std::string explain(nvmlReturn_t code, const Nvml& nvml, const std::string& procfs) {
  switch (code) {
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: {
      const std::string loaded = kernel_module(procfs).version;
      return fmt::format(
          "Driver/library version mismatch: the NVIDIA library is {} and the loaded kernel module is {}. "
          "This follows a driver upgrade. Reboot, or reload the nvidia kernel modules",
          library_version(nvml), loaded.empty() ? "another" : loaded);
    }
    case NVML_ERROR_DRIVER_NOT_LOADED:
    case NVML_ERROR_LIBRARY_NOT_FOUND:
    case NVML_ERROR_GPU_NOT_FOUND:
      return "The NVIDIA driver is not loaded, or found no GPU. If this machine has one, run `sudo modprobe "
             "nvidia` and "
             "look at `dmesg`";
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
      return "Access to the NVIDIA driver is denied. Check the rights on /dev/nvidiactl, and that this "
             "container or job "
             "was given a GPU";
    case NVML_ERROR_FUNCTION_NOT_FOUND:
      return fmt::format("{} is not an NVML library that gpusol can use. Reinstall the NVIDIA driver",
                         nvml.library.path());
    default:
      return fmt::format(
          "NVML did not start (error {}). Look at `nvidia-smi` and `dmesg`. A container that has lost its "
          "GPUs needs a restart",
          static_cast<int>(code));
  }
}

}  // namespace

ProcessListFunction::ProcessListFunction(const SharedLibrary& library, const std::string& name) {
  using Function = nvmlReturn_t(nvmlDevice_t, unsigned*, void*);
  // Drivers that have the first of these symbols and lack the second write 32 bytes through _v3.
  const bool long_records = library.function<Function>("nvmlDeviceGetConfComputeMemSizeInfo") != nullptr &&
                            library.function<Function>("nvmlDeviceGetRunningProcessDetailList") == nullptr;
  const std::array generations{std::pair{"_v3", long_records ? 32 : sizeof(nvmlProcessInfo_t)},
                               std::pair{"_v2", sizeof(nvmlProcessInfo_v2_t)},
                               std::pair{"", sizeof(nvmlProcessInfo_v1_t)}};
  for (const auto& [suffix, size] : generations) {
    function = library.function<Function>((name + suffix).c_str());
    record_size = size;
    if (function != nullptr) break;
  }
}

Result<Nvml> start_nvml(const std::string& path, const std::string& procfs) {
  const auto library = load(path);
  if (!library) return error_of(library);
  Nvml nvml{*library};
  if (const auto code = nvml.init(); code != NVML_SUCCESS)
    return std::unexpected{explain(code, nvml, procfs)};
  return nvml;
}

Missing reason_for(nvmlReturn_t code) {
  switch (code) {
    case NVML_ERROR_NOT_SUPPORTED:
    case NVML_ERROR_FUNCTION_NOT_FOUND:
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
    case NVML_ERROR_DEPRECATED: return Missing::NotSupported;
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM: return Missing::NoPermission;
    case NVML_ERROR_GPU_IS_LOST: return Missing::GpuLost;
    case NVML_ERROR_RESET_REQUIRED: return Missing::NeedsReset;
    case NVML_ERROR_IN_USE: return Missing::InUse;
    case NVML_ERROR_NOT_FOUND:
    case NVML_ERROR_NO_DATA:
    case NVML_ERROR_NOT_READY: return Missing::WarmingUp;
    default: return Missing::ReadFailed;
  }
}

Reading value_in(const nvmlValue_t& value, nvmlValueType_t type) {
  switch (type) {
    case NVML_VALUE_TYPE_DOUBLE: return value.dVal;
    case NVML_VALUE_TYPE_UNSIGNED_INT: return value.uiVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG: return static_cast<double>(value.ulVal);
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG: return static_cast<double>(value.ullVal);
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG: return static_cast<double>(value.sllVal);
    case NVML_VALUE_TYPE_SIGNED_INT: return value.siVal;
    case NVML_VALUE_TYPE_UNSIGNED_SHORT: return value.usVal;
    default: return Missing::ReadFailed;
  }
}

Reading reading_in(const nvmlFieldValue_t& field) {
  return field.nvmlReturn == NVML_SUCCESS ? value_in(field.value, field.valueType)
                                          : reason_for(field.nvmlReturn);
}

void read_field_values(const Nvml& nvml, nvmlDevice_t device, std::span<nvmlFieldValue_t> fields) {
  if (const auto code = nvml.field_values(device, static_cast<int>(fields.size()), fields.data());
      code != NVML_SUCCESS) {
    for (auto& field : fields) field.nvmlReturn = code;
  }
}

}  // namespace gpusol::nvidia
