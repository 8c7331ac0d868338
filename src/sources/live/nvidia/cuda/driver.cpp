#include "sources/live/nvidia/cuda/driver.hpp"

#include <fmt/ranges.h>

#include <bit>

#include "sources/live/nvidia/driver_folders.hpp"

namespace gpusol::nvidia {
namespace {

std::string uuid_text(const CUuuid& uuid) {
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof uuid>>(uuid);
  const auto part = [&](std::size_t from, std::size_t count) {
    return fmt::join(std::span{bytes}.subspan(from, count), "");
  };
  return fmt::format("GPU-{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                     part(10, 6));
}

}  // namespace

int CudaDriver::version() const {
  int number = 0;
  return driver_version(&number) == CUDA_SUCCESS ? number : 0;
}

std::optional<int> CudaDriver::ordinal_of(std::string_view wanted_uuid) const {
  int devices = 0;
  if (count(&devices) != CUDA_SUCCESS) return std::nullopt;
  for (int ordinal = 0; ordinal < devices; ++ordinal) {
    CUdevice handle = 0;
    CUuuid id{};
    if (device(&handle, ordinal) == CUDA_SUCCESS && uuid(&id, handle) == CUDA_SUCCESS &&
        uuid_text(id) == wanted_uuid)
      return ordinal;
  }
  return std::nullopt;
}

Result<> CudaDriver::check(std::string_view call, CUresult code) const {
  if (code == CUDA_SUCCESS) return {};
  const char* name = nullptr;
  error_name(code, &name);
  return failure("{} gave error {} ({})", call, static_cast<int>(code), name != nullptr ? name : "unnamed");
}

Result<CudaDriver> load_cuda_driver() {
  const auto found = SharedLibrary::find("libcuda.so.1", driver_folders);
  if (!found)
    return failure("CUDA's driver library cannot be loaded: {}. Take its folder out of LD_LIBRARY_PATH",
                   found.error());
  if (!*found) {
    return failure(
        "libcuda.so.1 was not found. It comes with the NVIDIA driver's compute libraries; a container "
        "needs 'compute' in NVIDIA_DRIVER_CAPABILITIES");
  }
  return CudaDriver{**found};
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace gpusol::nvidia
