#include "sources/nvidia/worker.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "sources/nvidia/gpu_reader.hpp"

namespace gpusol::nvidia {
namespace {

/// The newest tick that the parent asked for. A thread that was held up skips to it.
class Ticks {
 public:
  void announce(std::uint32_t tick) {
    {
      const std::scoped_lock lock{mutex_};
      newest_ = tick;
    }
    changed_.notify_all();
  }

  std::uint32_t wait_for_other_than(std::uint32_t served) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return newest_ != served; });
    return newest_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint32_t newest_ = 0;
};

[[noreturn]] void serve_gpu(const Nvml& nvml, int index, bool use_gpm, Ticks& ticks, Channel parent) {
  const auto reader = std::make_unique<GpuReader>(nvml, index, use_gpm);
  const auto send = [parent](const GpuMessage& message) { parent.send(message, message.size()); };
  send(reader->identify());
  for (std::uint32_t served = 0;;) {
    served = ticks.wait_for_other_than(served);
    send(reader->read(served));
  }
}

Result<unsigned> count_gpus(const Nvml& nvml) {
  unsigned count = 0;
  if (const auto code = nvml.count(&count); code != NVML_SUCCESS || count > most_gpus) {
    return failure("NVML cannot count the GPUs (error {}). Look at `nvidia-smi` and `dmesg`",
                   static_cast<int>(code));
  }
  if (count == 0) return failure("The NVIDIA driver shows no GPU. In a container or a job, ask for one");
  return count;
}

void serve(std::span<const std::string> arguments, Channel parent) {
  const auto nvml = start_nvml(arguments[0], arguments[1]);
  const auto count = nvml.and_then(count_gpus);
  Hello hello{.gpu_count = count.value_or(0)};

  if (!count) hello.problem.assign(count.error());
  parent.send(hello);
  if (!count) return;

  Ticks ticks;
  for (int index = 0; std::cmp_less(index, hello.gpu_count); ++index) {
    std::thread{serve_gpu, std::cref(*nvml), index, arguments[2] == "gpm", std::ref(ticks), parent}.detach();
  }
  for (std::uint32_t wanted = 0; parent.receive(wanted, Deadline::max()) > 0U;) ticks.announce(wanted);
  ::_exit(0);  // The threads still use what is on this stack.
}

}  // namespace

const WorkerEntry nvml_worker{"--nvml-worker", 3, serve};

}  // namespace gpusol::nvidia
