// A double of libcuda.so.1. It numbers the GPUs in the reverse of NVML's order. Work takes the time
// that it would on a GPU that reaches a quarter of its peak.
#include <cuda.h>

#include <charconv>
#include <fstream>
#include <thread>

#include "../nvml/activity.hpp"
#include "simulation.hpp"

using nvml_double::Call;
using nvml_double::handle_of;
using nvml_double::number;

namespace {

struct State {
  bool initialized = false;
  nvmlDevice_t current = nullptr;
  nvml_double::Activity queued{};
  std::size_t fmas_in_kernel = 0;
  CUdeviceptr next_address = 1U << 20U;
};

State& state() {
  static State only;
  return only;
}

int gpu_count() { return static_cast<int>(nvml_double::items(Call{}["gpus"]).size()); }

CUresult result_of(const Call& call) {
  return state().initialized ? static_cast<CUresult>(call.fault()) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult in_context(const Call& call) {
  return state().current != nullptr ? result_of(call) : CUDA_ERROR_INVALID_CONTEXT;
}

double cycles_per_s(const Call& call) {
  return number<double>(call["sms"]) * number<double>(call["sm_clock"]) * 1e6;
}

}  // namespace

extern "C" {

void double_queue_tensor_flops(double flops) {
  const Call call{state().current};
  state().queued[nvml_double::Tensor] +=
      flops / (cycles_per_s(call) * number<double>(call["simulated"]["tf32_per_clock"]));
}

CUresult cuDriverGetVersion(int* version) {
  *version = number<int>(Call{}["cuda"]);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult /*error*/, const char** name) {
  *name = "CUDA_ERROR_OF_THE_DOUBLE";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned /*flags*/) {
  const int fault = Call{}.fault();
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && std::string_view{visible} == "-1") return CUDA_ERROR_NO_DEVICE;
  state().initialized = fault == 0;
  return static_cast<CUresult>(fault);
}

CUresult cuDeviceGetCount(int* count) {
  *count = gpu_count();
  return result_of(Call{});
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = gpu_count() - 1 - ordinal;
  return result_of(Call{});
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  const Call call{handle_of(device)};
  std::string digits{call["uuid"].get_string().value().substr(4)};
  std::erase(digits, '-');
  for (std::size_t i = 0; i < sizeof uuid->bytes; ++i)
    std::from_chars(&digits[2 * i], &digits[(2 * i) + 2], reinterpret_cast<unsigned char&>(uuid->bytes[i]),
                    16);
  return result_of(call);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const Call call{handle_of(device)};
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = number<int>(call["sms"]);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = number<int>(call["capability"]) / 10;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = number<int>(call["capability"]) % 10;
  return result_of(call);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const Call call{handle_of(device)};
  if (!call["simulated"].is_object()) nvml_double::complain("a context on a GPU that was not to be loaded");
  *context = reinterpret_cast<CUcontext>(handle_of(device));
  return result_of(call);
}

CUresult cuCtxSetCurrent(CUcontext context) {
  state().current = reinterpret_cast<nvmlDevice_t>(context);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  *address = std::exchange(state().next_address, state().next_address + bytes);
  return in_context(Call{state().current});
}

CUresult cuMemsetD32_v2(CUdeviceptr address, unsigned /*value*/, size_t count) {
  if (address + (4 * count) > state().next_address) nvml_double::complain("past the end of the memory");
  return in_context(Call{state().current});
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr /*target*/, CUdeviceptr /*source*/, size_t bytes,
                              CUstream /*stream*/) {
  const Call call{state().current};
  state().queued[nvml_double::Dram] +=
      2 * static_cast<double>(bytes) / number<double>(call["simulated"]["dram_bytes_per_s"]);
  return in_context(call);
}

// The kernel's arithmetic is counted from its text, which is also kept for the real assembler.
CUresult cuModuleLoadData(CUmodule* /*module*/, const void* image) {
  const std::string_view text = static_cast<const char*>(image);
  std::ofstream{nvml_double::side_file(".ptx")} << text;
  for (auto at = text.find("fma.rn.f32"); at != std::string_view::npos; at = text.find("fma.rn.f32", at + 1))
    ++state().fmas_in_kernel;
  return in_context(Call{state().current});
}

CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/, const char* /*name*/) {
  return in_context(Call{state().current});
}

CUresult cuLaunchKernel(CUfunction /*function*/, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned /*shared*/,
                        CUstream /*stream*/, void** parameters, void** /*extra*/) {
  const Call call{state().current};
  const double threads = 1.0 * grid_x * grid_y * grid_z * block_x * block_y * block_z;
  const double fmas =
      threads * *static_cast<unsigned*>(parameters[1]) * static_cast<double>(state().fmas_in_kernel);
  state().queued[nvml_double::Fp32] +=
      fmas / (cycles_per_s(call) * number<double>(call["simulated"]["fp32_lanes"]));
  return in_context(call);
}

CUresult cuCtxSynchronize() {
  for (std::size_t pipe = 0; pipe < state().queued.size(); ++pipe) {
    const double seconds = std::exchange(state().queued.at(pipe), 0);
    std::this_thread::sleep_for(std::chrono::duration<double>{4 * seconds});
    nvml_double::shared_activity().at(pipe) += seconds;
  }
  return in_context(Call{state().current});
}

}  // extern "C"
