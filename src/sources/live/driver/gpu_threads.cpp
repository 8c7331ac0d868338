#include "sources/live/driver/gpu_threads.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <thread>
#include <utility>

namespace gpusol {
namespace {

/// The newest tick that the parent asked for. A thread that was held up skips to it.
///
/// A condition variable takes three system calls for each thread, and std::atomic's wait spins first.
class Ticks {
 public:
  void announce(std::uint32_t tick) {
    newest_ = tick;
    ::syscall(SYS_futex, &newest_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  std::uint32_t wait_for_other_than(std::uint32_t served) {
    while (newest_ == served) ::syscall(SYS_futex, &newest_, FUTEX_WAIT_PRIVATE, served, nullptr);
    return newest_;
  }

 private:
  std::atomic<std::uint32_t> newest_ = 0;
};

[[noreturn]] void serve_gpu(const MakeProbe& make_probe, int index, Ticks& ticks, Channel parent) {
  const auto probe = make_probe(index);
  const auto send = [parent](const GpuMessage& message) { parent.send(message, message.size()); };
  send(probe->identify());
  for (std::uint32_t served = 0;;) {
    served = ticks.wait_for_other_than(served);
    send(probe->read(served));
  }
}

}  // namespace

void serve_gpus(const Result<unsigned>& count, const MakeProbe& make_probe, Channel parent) {
  Hello hello{.gpu_count = count.value_or(0)};
  if (!count) hello.problem.assign(count.error());
  parent.send(hello);
  if (!count) return;

  Ticks ticks;
  for (int index = 0; std::cmp_less(index, hello.gpu_count); ++index)
    std::thread{serve_gpu, std::cref(make_probe), index, std::ref(ticks), parent}.detach();
  for (std::uint32_t wanted = 0; parent.receive(wanted, Deadline::max()) > 0U;) ticks.announce(wanted);
  ::_exit(0);  // The threads still use what is on this stack.
}

}  // namespace gpusol
