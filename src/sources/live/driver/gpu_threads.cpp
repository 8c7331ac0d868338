#include "sources/live/driver/gpu_threads.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

namespace gpusol {
namespace {

/// Each request wakes one thread, which reads every GPU that no other thread has taken. Waking a thread costs
/// more than reading a GPU that answers at once, so the parent asks again only when answers are late.
class GpuThreads {
 public:
  GpuThreads(const MakeProbe& make_probe, unsigned count, Channel parent)
      : make_probe_{&make_probe}, parent_{parent}, gpus_(count) {}

  /// There is one thread more than there are GPUs, so that one always notices when the parent goes.
  [[noreturn]] void run() {
    for (std::size_t index = 0; index < gpus_.size(); ++index) {
      std::thread{[this, index] {
        identify(index);
        serve();
      }}.detach();
    }
    serve();
  }

 private:
  struct GpuSlot {
    std::atomic<bool> is_taken = true;  ///< The probe belongs to the thread that set this.
    std::atomic<std::uint32_t> served = 0;
    std::unique_ptr<GpuProbe> probe;
  };

  void send(const GpuMessage& message) const { parent_.send(message, message.size()); }

  void identify(std::size_t index) {
    GpuSlot& gpu = gpus_[index];
    gpu.probe = (*make_probe_)(static_cast<int>(index));
    send(gpu.probe->identify());
    gpu.is_taken = false;
    catch_up(gpu);
  }

  // A GPU that was held up skips to the newest tick.
  void catch_up(GpuSlot& gpu) {
    while (gpu.served < newest_ && !gpu.is_taken.exchange(true)) {
      if (const std::uint32_t tick = newest_; gpu.served.exchange(tick) < tick) send(gpu.probe->read(tick));
      gpu.is_taken = false;
    }
  }

  [[noreturn]] void serve() {
    for (std::uint32_t wanted = 0; parent_.receive(wanted, Deadline::max()) > 0U;) {
      for (std::uint32_t known = newest_; known < wanted && !newest_.compare_exchange_weak(known, wanted);) {
      }
      for (GpuSlot& gpu : gpus_) catch_up(gpu);
    }
    ::_exit(0);  // The other threads still use this object.
  }

  const MakeProbe* make_probe_;
  Channel parent_;
  std::vector<GpuSlot> gpus_;
  std::atomic<std::uint32_t> newest_ = 0;
};

}  // namespace

void serve_gpus(const Result<unsigned>& count, const MakeProbe& make_probe, Channel parent) {
  Hello hello{.gpu_count = count.value_or(0)};
  if (!count) hello.problem.assign(count.error());
  parent.send(hello);
  if (count) GpuThreads{make_probe, *count, parent}.run();
}

}  // namespace gpusol
