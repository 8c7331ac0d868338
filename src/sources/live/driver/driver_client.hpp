#pragma once

#include <memory>
#include <vector>

#include "model/rate.hpp"
#include "os/back_off.hpp"
#include "sources/live/driver/messages.hpp"

namespace gpusol {

/// One vendor's worker, and what to say when it fails.
struct Driver {
  std::string_view vendor;
  std::string_view source;  ///< Its name among the frame's sources.
  std::string_view title;   ///< As the subject of a sentence.
  std::string_view when_silent, when_refused;
  const WorkerEntry* worker;
  std::vector<std::string> arguments;
};

/// One vendor's GPUs, read by a worker process. No call here waits past its deadline, and a worker that
/// dies is started again with back-off.
class DriverClient {
 public:
  explicit DriverClient(Driver driver) : driver_{std::move(driver)} {}

  /// Starts the worker and waits until the driver has answered.
  void connect(Deadline deadline);

  /// Asks every GPU for a reading, and returns at once. False if there is no worker.
  bool request();

  /// Adds the GPUs, their processes (PIDs and GPU use only), their events and this source's status to the
  /// frame. They are numbered after those that it has. It does not wait for a GPU that still owes an earlier
  /// reading.
  void collect(Deadline deadline, Frame& frame);

  /// Ends the worker, so that nothing has the driver open. Until `connect`, the GPUs stay in the frames with
  /// that reason for every reading. If the driver has never listed any, those at the addresses stand for
  /// them.
  void rest(Missing reason, std::span<const std::string> pci_addresses = {});

  [[nodiscard]] bool is_resting() const { return resting_.has_value(); }

 private:
  struct Slot {
    Gpu gpu;
    std::vector<ProcessMessage> processes;
    Reading processes_listed;
    std::vector<int> xids;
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
  void add_gpu(Slot& slot, int index, Frame& frame) const;
  void add_statuses(Frame& frame) const;

  Driver driver_;
  std::unique_ptr<WorkerProcess> worker_;
  std::size_t gpu_count_ = 0;  ///< As the running worker gave it. 0 until it has said hello.
  std::string problem_;
  std::optional<Missing> resting_;
  BackOff back_off_;
  std::uint32_t tick_ = 0;
  Deadline requested_at_;
  std::vector<Slot> slots_;
  std::unique_ptr<GpuMessage> buffer_ = std::make_unique<GpuMessage>();
};

}  // namespace gpusol
