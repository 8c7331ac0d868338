#include "sources/nvidia/worker.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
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

// A thread that was held up skips to the newest tick.
[[noreturn]] void serve_gpu(const Nvml& nvml, int index, bool use_gpm,
                            const std::atomic<std::uint32_t>& tick) {
  const auto reader = std::make_unique<GpuReader>(nvml, index, use_gpm);
  const auto send = [](const GpuMessage& message) { send_bytes(&message, message.size()); };
  send(reader->identify());
  for (std::uint32_t served = 0;;) {
    tick.wait(served);
    served = tick;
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

  std::atomic<std::uint32_t> tick = 0;
  for (int index = 0; std::cmp_less(index, hello.gpu_count); ++index) {
    std::thread{serve_gpu, std::cref(*nvml), index, arguments[3] == "gpm", std::cref(tick)}.detach();
  }
  while (count) {
    std::uint32_t wanted = 0;
    const auto size = ::recv(socket_fd, &wanted, sizeof wanted, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    tick = wanted;
    tick.notify_all();
  }
  ::_exit(0);  // Threads may be inside the driver, and its exit handlers could wait for them.
}

}  // namespace gpusol::nvidia
