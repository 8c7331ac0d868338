#include "sources/live/nvidia/cuda/cuda_context.hpp"

#include "os/machine.hpp"
#include "sources/live/nvidia/cuda/fma_kernel.hpp"

namespace gpusol::nvidia {
namespace {

// Four times the largest L2 cache, so that a copy goes through DRAM.
constexpr std::size_t buffer_bytes = 512U << 20U;
constexpr unsigned bits_of_one = 0x3f80'0000;

// 1,024 threads on each SM fit every chip in one wave. 200 rounds take about a millisecond.
constexpr unsigned threads_per_block = 256;
constexpr unsigned blocks_per_sm = 4;
constexpr unsigned fma_rounds = 200;

struct Stamp {
  std::uint64_t cycles = 0, time_ns = 0;
};

using Stamps = std::array<Stamp, 2>;

}  // namespace

Result<CudaContext> CudaContext::open(const std::string& uuid, const std::string& cublas) {
  const auto cuda = load_cuda_driver();
  if (!cuda) return error_of(cuda);
  const std::string visible = variable("CUDA_VISIBLE_DEVICES");
  const auto started = cuda->check("cuInit", cuda->init(0U));
  const auto ordinal = started ? cuda->ordinal_of(uuid) : std::nullopt;
  if (!ordinal) {
    return failure(
        "{}. {}", started.error_or("CUDA does not list this GPU"),
        visible.empty()
            ? "Check that a CUDA program runs here"
            : fmt::format("CUDA_VISIBLE_DEVICES is '{}': choose one of those with --devices", visible));
  }
  CudaContext bench{*cuda};
  if (const auto prepared = bench.prepare(*ordinal); !prepared)
    return failure("{}. It needs about 2 GiB of free GPU memory, and a compute mode that lets it in",
                   prepared.error());
  bench.cublas_ = Cublas::open(cublas, cuda->version());
  return bench;
}

Result<> CudaContext::prepare(int ordinal) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  int major = 0;
  int minor = 0;
  Result<> result;
  const auto step = [&](std::string_view call, const auto& function, auto... arguments) {
    if (result) result = cuda_.check(call, function(arguments...));
  };
  step("cuDeviceGet", cuda_.device, &device, ordinal);
  for (const auto& [value, attribute] : {std::pair{&sms_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
                                         std::pair{&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                                         std::pair{&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}}) {
    step("cuDeviceGetAttribute", cuda_.attribute, value, attribute, device);
  }
  capability_ = (major * 10) + minor;
  step("cuDevicePrimaryCtxRetain", cuda_.retain_context, &context, device);
  step("cuCtxSetCurrent", cuda_.set_context, context);
  for (CUdeviceptr* buffer : {&source_, &target_}) {
    step("cuMemAlloc", cuda_.allocate, buffer, buffer_bytes);
    step("cuMemsetD32", cuda_.fill, *buffer, bits_of_one, buffer_bytes / sizeof(float));
  }
  step("cuMemAlloc", cuda_.allocate, &stamps_, sizeof(Stamps));
  step("cuMemsetD32", cuda_.fill, stamps_, 0U, sizeof(Stamps) / 4);
  step("cuModuleLoadData", cuda_.load_module, &module, fma_kernel_ptx().c_str());
  step("cuModuleGetFunction", cuda_.module_function, &fma_kernel_, module, fma_kernel_name);
  step("cuModuleGetFunction", cuda_.module_function, &stamp_kernel_, module, stamp_kernel_name);
  return result;
}

Result<double> CudaContext::queue(const KnownLoad& load) const {
  if (load.work == Work::Copy) {
    // Each byte is read once and written once.
    return cuda_.check("cuMemcpyDtoDAsync", cuda_.copy(target_, source_, buffer_bytes, nullptr))
        .transform([] { return 2.0 * buffer_bytes; });
  }
  if (load.work == Work::Tf32Product) {
    const double size = load.matrix_size;
    return cublas_
        .and_then([&](const Cublas& cublas) {
          return cublas.multiply(load.matrix_size, source_, source_ + (buffer_bytes / 2), target_);
        })
        .transform([size] { return 2 * size * size * size; });
  }
  CUdeviceptr data = target_;
  unsigned rounds = fma_rounds;
  std::array<void*, 2> parameters{&data, &rounds};
  const unsigned blocks = blocks_per_sm * sms_;
  return cuda_
      .check("cuLaunchKernel", cuda_.launch(fma_kernel_, blocks, 1U, 1U, threads_per_block, 1U, 1U, 0U,
                                            nullptr, parameters.data(), nullptr))
      .transform([blocks] { return 2.0 * fmas_per_round * fma_rounds * threads_per_block * blocks; });
}

// Each SM counts its own cycles, so there are blocks for all of them, and one SM's write.
Result<> CudaContext::queue_stamp(std::size_t place) const {
  CUdeviceptr address = stamps_ + (place * sizeof(Stamp));
  std::array<void*, 1> parameters{&address};
  return cuda_.check("cuLaunchKernel", cuda_.launch(stamp_kernel_, blocks_per_sm * sms_, 1U, 1U, 1U, 1U, 1U,
                                                    0U, nullptr, parameters.data(), nullptr));
}

Result<Batch> CudaContext::run(const KnownLoad& load, int repeats) const {
  Batch batch;
  if (const auto queued = queue_stamp(0); !queued) return error_of(queued);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto work = queue(load);
    if (!work) return error_of(work);
    batch.work += *work;
  }
  Stamps stamps;
  const auto done =
      queue_stamp(1)
          .and_then([&] { return cuda_.check("cuCtxSynchronize", cuda_.synchronize()); })
          .and_then([&] {
            return cuda_.check("cuMemcpyDtoH", cuda_.copy_to_host(stamps.data(), stamps_, sizeof stamps));
          });
  if (!done) return error_of(done);
  if (const auto& [before, after] = stamps;
      before.time_ns > 0 && after.time_ns > before.time_ns && after.cycles > before.cycles) {
    batch.cycles = static_cast<double>(after.cycles - before.cycles);
    batch.timed = std::chrono::duration<double, std::nano>{after.time_ns - before.time_ns};
  }
  return batch;
}

}  // namespace gpusol::nvidia
