#pragma once

#include <map>

#include "os/back_off.hpp"
#include "sources/live/nvidia/routes/route.hpp"

namespace gpusol::nvidia {

/// The parent's side of a route. Its worker runs only while some GPU is wanted, and is started
/// again with back-off when it dies or hangs.
class RouteClient {
 public:
  /// `subject` names the route in messages. With `names_gpus`, the worker gets one more argument: the UUIDs
  /// of the GPUs that are wanted, with commas. It is started anew when another is wanted.
  RouteClient(const WorkerEntry& entry, std::vector<std::string> arguments, std::string_view subject,
              bool names_gpus = false)
      : entry_{&entry}, arguments_{std::move(arguments)}, subject_{subject}, names_gpus_{names_gpus} {}
  RouteClient(const RouteClient&) = delete;
  RouteClient& operator=(const RouteClient&) = delete;
  ~RouteClient() { dismiss(); }

  /// Asks for every GPU that was taken since the last request, and lets go of the others.
  void request();

  /// Waits for the replies, unless the worker still owes earlier ones.
  void collect(Deadline deadline);

  /// The GPU's reply to the last request, or else one that says why there is none. It is never an old one.
  const RouteReply& take(const std::string& uuid);

  /// Goes on asking for the GPU if it was asked for last time.
  void keep(const std::string& uuid) {
    if (gpus_.contains(uuid)) take(uuid);
  }

  /// Has the next request say that this GPU's counters are stuck.
  void report_stuck(const std::string& uuid) { gpus_[uuid].stuck = true; }

  /// Whether a GPU that was taken is still warming up.
  [[nodiscard]] bool is_opening() const;

 private:
  struct Entry {
    RouteReply reply;
    bool taken = false;
    bool stuck = false;
    bool answered = false;  ///< Ever, by this worker.
  };

  void start();
  void dismiss();
  void fail(std::string detail);
  bool receive(Deadline deadline);
  [[nodiscard]] bool is_owed() const;

  const WorkerEntry* entry_;
  std::vector<std::string> arguments_;
  std::string_view subject_;
  bool names_gpus_;
  std::vector<std::string> named_gpus_;
  std::unique_ptr<WorkerProcess> worker_;
  BackOff back_off_;
  std::string failure_;  ///< How the last worker ended, until a new one answers.
  std::uint32_t tick_ = 0;
  bool behind_ = false;
  std::optional<Deadline> silent_since_;
  std::map<std::string, Entry, std::less<>> gpus_;
};

}  // namespace gpusol::nvidia
