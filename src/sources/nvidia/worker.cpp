#include "sources/nvidia/worker.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/worker_process.hpp"
#include "sources/nvidia/gpu_reader.hpp"

namespace gpusol::nvidia {
namespace {

constexpr int socket_fd = WorkerProcess::worker_fd;

void send_bytes(const void* bytes, std::size_t size) {
  while (::send(socket_fd, bytes, size, MSG_NOSIGNAL) < 0 && errno == EINTR) {
  }
}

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

[[noreturn]] void serve_gpu(const Nvml& nvml, int index, bool use_gpm, Ticks& ticks) {
  const auto reader = std::make_unique<GpuReader>(nvml, index, use_gpm);
  const auto send = [](const GpuMessage& message) { send_bytes(&message, message.size()); };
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

}  // namespace

std::vector<std::string> worker_arguments(const WorkerOptions& options) {
  return {std::string{worker_command}, options.library, options.procfs, options.use_gpm ? "gpm" : "none"};
}

int run_worker(std::span<const std::string_view> arguments) {
  if (arguments.size() != 4) return 2;
  WorkerProcess::become_worker();
  const auto nvml = start_nvml(std::string{arguments[1]}, std::string{arguments[2]});
  const auto count = nvml.and_then(count_gpus);
  Hello hello{.gpu_count = count.value_or(0)};
  if (!count) hello.problem.assign(count.error());
  send_bytes(&hello, sizeof hello);

  Ticks ticks;
  for (int index = 0; std::cmp_less(index, hello.gpu_count); ++index) {
    std::thread{serve_gpu, std::cref(*nvml), index, arguments[3] == "gpm", std::ref(ticks)}.detach();
  }
  while (count) {
    std::uint32_t wanted = 0;
    const auto size = ::recv(socket_fd, &wanted, sizeof wanted, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    ticks.announce(wanted);
  }
  ::_exit(0);  // Threads may be inside the driver, and its exit handlers could wait for them.
}

}  // namespace gpusol::nvidia
