#pragma once

#include <span>

#include "model/sol.hpp"
#include "sources/live/driver/messages.hpp"

// A route to the counters that has a worker of its own. For each frame the parent sends a
// RouteRequest, and the worker answers with a RouteReply for each GPU in it.
namespace gpusol::nvidia {

struct WantedGpu {
  FixedText<64> uuid;
  bool stuck = false;  ///< Its last counters read 0 while it was busy.
};

struct RouteRequest {
  std::uint32_t tick = 0;
  std::uint32_t count = 0;
  std::array<WantedGpu, max_gpus> gpus;

  [[nodiscard]] std::size_t size() const {
    return offsetof(RouteRequest, gpus) + (count * sizeof(WantedGpu));
  }
};

/// Why a route gives no counters.
struct RouteFault {
  Missing reason = Missing::ReadFailed;
  std::string detail;  ///< The cause and the fix. Empty when waiting is all that it takes.
};

struct RouteReply {
  std::uint32_t tick = 0;
  FixedText<64> uuid;
  FixedText<1024> detail;
  GpuReadings readings;  ///< Only the counters and their extremes count.
  std::uint32_t slice_count = 0;
  std::array<SliceMessage, max_slices> slices;

  [[nodiscard]] std::size_t size() const {
    return offsetof(RouteReply, slices) + (slice_count * sizeof(SliceMessage));
  }

  void fail(const RouteFault& fault) {
    drop_counters(readings, fault.reason);
    detail.assign(fault.detail);
  }
};

/// The worker's side.
class Route {
 public:
  virtual ~Route() = default;

  /// Fills in the reply with the GPU's counters since the last call.
  virtual void read(const WantedGpu& gpu, RouteReply& reply) = 0;

  /// Lets go of every GPU but these.
  virtual void keep_only(std::span<const WantedGpu> /*gpus*/) {}

  /// Called four times a second while no request comes.
  virtual void tend() {}
};

/// Answers requests until the parent hangs up.
void serve_route(Route& route, Channel parent);

}  // namespace gpusol::nvidia
