#pragma once

#include <map>

#include "sources/live/nvidia/options.hpp"
#include "sources/live/nvidia/routes/route_client.hpp"
#include "sources/live/nvidia/routes/sampling_consent.hpp"
#include "sources/live/nvidia/stuck_counters.hpp"

namespace gpusol::nvidia {

/// Gives each GPU the counters of the first route that works for it. A route is asked only while
/// those before it fail, so a GPU goes back to an earlier one as soon as that works again.
class Router {
 public:
  explicit Router(const Options& options);

  /// GPM is read by the NVML worker, and comes with the GPU's other readings.
  [[nodiscard]] bool uses_gpm() const;

  /// Asks the routes that the last frame needed, and returns at once.
  void request();

  /// Waits for their replies.
  void collect(Deadline deadline);

  /// Sets the counters of NVIDIA's GPUs in the frame, and adds a status for each route that was tried.
  void add_counters(Frame& frame);

  [[nodiscard]] bool is_opening() const;

  /// While it is released, PM sampling leaves every GPU to a profiler.
  void release_sampling(bool is_released) { is_sampling_released_ = is_released; }

 private:
  /// How one route has done on one GPU.
  struct Record {
    std::optional<RouteFault> fault;  ///< Since it last worked.
    Deadline failing_since;
    StuckCounterDetector stuck_detector;

    void take(const std::optional<RouteFault>& latest);
  };

  /// What one GPU has to say about one route in this frame.
  struct Verdict {
    int gpu_index;
    std::string detail;
    bool replaced = false;
  };

  struct Stage {
    SolSource source;
    std::unique_ptr<RouteClient> client;  ///< Null for GPM.
    std::map<std::string, Record> records;
    std::vector<Verdict> verdicts;
  };

  void route(Gpu& gpu, const Frame& frame);
  bool is_left_alone(Stage& stage, Gpu& gpu, const Frame& frame);
  std::optional<RouteFault> try_stage(Stage& stage, Gpu& gpu);
  std::string explain(const RouteFault& fault);
  static SourceStatus status_of(const Stage& stage, std::size_t gpu_count);

  std::string procfs_;
  std::vector<std::string> devices_;
  SamplingConsent consent_;
  bool is_sampling_released_ = false;
  std::vector<Stage> stages_;
  std::string holder_;
  Deadline holder_due_at_;
};

}  // namespace gpusol::nvidia
