#pragma once

#include <memory>
#include <vector>

#include "model/rate.hpp"
#include "platform/back_off.hpp"
#include "platform/worker_process.hpp"
#include "sources/nvidia/messages.hpp"
#include "sources/nvidia/routes/router.hpp"

namespace gpusol::nvidia {

/// NVIDIA GPUs, read by a worker process. No call here waits past its deadline, and a worker that
/// dies is started again with back-off.
class NvidiaSource {
 public:
  explicit NvidiaSource(const Options& options) : options_{options}, router_{options} {}

  /// Starts the worker and waits until the driver has answered.
  void connect(Deadline deadline);

  /// Asks every GPU for a reading, and returns at once.
  void request();

  /// Adds the GPUs, their processes (PIDs and GPU use only) and this source's status to the frame.
  /// It does not wait for a GPU that still owes an earlier reading.
  void collect(Deadline deadline, Frame& frame);

  /// Whether a route to the counters has yet to give its first answer.
  [[nodiscard]] bool is_opening_counters() const { return router_.is_opening(); }

 private:
  struct Slot {
    Gpu gpu;
    std::vector<ProcessMessage> processes;
    Reading processes_listed;
    bool refused = false;
    bool fresh = false;  ///< It has a reading that no frame has had.
    bool behind = false;
    std::uint32_t answered_tick = 0;
    Deadline answered_at = std::chrono::steady_clock::now();
    RisingTotal energy;
  };

  void start_worker();
  void worker_ended(std::string problem);
  bool receive(Deadline deadline);
  void accept(const Hello& hello);
  void accept(const GpuMessage& message);
  Slot& slot_for(const GpuMessage& message);
  void add_gpu(Slot& slot, Frame& frame) const;
  void add_statuses(Frame& frame) const;

  Options options_;
  Router router_;

  std::unique_ptr<WorkerProcess> worker_;
  std::size_t gpu_count_ = 0;  ///< As the running worker gave it. 0 until it has said hello.
  std::string problem_;
  BackOff back_off_;
  std::uint32_t tick_ = 0;
  std::vector<Slot> slots_;
  std::unique_ptr<GpuMessage> buffer_ = std::make_unique<GpuMessage>();
};

}  // namespace gpusol::nvidia
