// A double of libcuda.so.1. It numbers the GPUs in the reverse of NVML's order, unless CUDA_VISIBLE_DEVICES
// names them. Work takes the time that it would on a GPU that reaches a quarter of its peak, at the "clock"
// in "simulated" if NVML's is not the true one.
#include <cuda.h>

#include <charconv>
#include <fstream>
#include <thread>

#include <algorithm>
#include <cstring>
#include <map>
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
  double worked_s = 1;  ///< What the GPU's own clocks go by.
  std::map<CUdeviceptr, std::array<std::uint64_t, 2>> stamps;
  std::vector<CUdevice> visible;
  std::size_t fmas_in_kernel = 0;
  CUdeviceptr next_address = 1U << 20U;
};

State& state() {
  static State only;
  return only;
}

// Unless they are named, no whole GPU is listed beside one that has MIG slices.
std::vector<CUdevice> visible_devices() {
  const Call call;
  const auto gpus = nvml_double::items(call["gpus"]);
  const char* named = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool has_slices = std::ranges::any_of(gpus, [](const auto& gpu) { return gpu["slices"].is_array(); });
  std::vector<CUdevice> devices;
  for (auto device = static_cast<CUdevice>(gpus.size()); device-- > 0;) {
    if (named == nullptr ? !has_slices
                         : std::string_view{named}.contains(gpus[device]["uuid"].get_string().value()))
      devices.push_back(device);
  }
  return devices;
}

double clock_hz(const Call& call) {
  const auto own = call["simulated"]["clock"];
  return number<double>(own.is_number() ? own : call["sm_clock"]) * 1e6;
}

CUfunction stamp_kernel() { return reinterpret_cast<CUfunction>(&state()); }

CUresult result_of(const Call& call) {
  return state().initialized ? static_cast<CUresult>(call.fault()) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult in_context(const Call& call) {
  return state().current != nullptr ? result_of(call) : CUDA_ERROR_INVALID_CONTEXT;
}

double cycles_per_s(const Call& call) { return number<double>(call["sms"]) * clock_hz(call); }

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
  state().visible = visible_devices();
  if (state().visible.empty()) return CUDA_ERROR_NO_DEVICE;
  for (const CUdevice device : state().visible)
    std::ofstream{nvml_double::side_file(".cuda"), std::ios::app} << device << '\n';
  state().initialized = fault == 0;
  return static_cast<CUresult>(fault);
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(state().visible.size());
  return result_of(Call{});
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  if (ordinal >= std::ssize(state().visible)) return CUDA_ERROR_INVALID_DEVICE;
  *device = state().visible[ordinal];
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

CUresult cuMemcpyDtoH_v2(void* target, CUdeviceptr source, size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += 16)
    std::memcpy(static_cast<char*>(target) + at, state().stamps[source + at].data(), 16);
  return in_context(Call{state().current});
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  if (std::string_view{name}.ends_with("stamp")) *function = stamp_kernel();
  return in_context(Call{state().current});
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned /*shared*/,
                        CUstream /*stream*/, void** parameters, void** /*extra*/) {
  const Call call{state().current};
  if (function == stamp_kernel()) {
    const double now = state().worked_s + (4 * std::ranges::fold_left(state().queued, 0.0, std::plus{}));
    state().stamps[*static_cast<CUdeviceptr*>(parameters[0])] = {
        static_cast<std::uint64_t>(now * clock_hz(call)), static_cast<std::uint64_t>(now * 1e9)};
    return in_context(call);
  }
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
    state().worked_s += 4 * seconds;
    nvml_double::shared_activity().at(pipe) += seconds;
  }
  return in_context(Call{state().current});
}

}  // extern "C"
